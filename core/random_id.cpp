#include "core/random_id.hpp"

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace weir {

std::string random_id() { return to_string(boost::uuids::random_generator{}()); }

std::string id_from(const std::string& bytes) {
  return to_string(boost::uuids::name_generator_sha1{boost::uuids::ns::oid()}(bytes));
}

}  // namespace weir
