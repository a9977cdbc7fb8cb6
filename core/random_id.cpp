#include "core/random_id.hpp"

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace weir {

std::string random_id() { return to_string(boost::uuids::random_generator{}()); }

}  // namespace weir
