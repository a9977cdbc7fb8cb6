#include "controllers/policy/ancestry.hpp"

#include <span>

#include <cxxabi.h>

namespace weir {
namespace {

/// The C++ ABI describes each class's bases, which is how `catch` finds them.
void add_with_bases(const std::type_info& type, std::size_t distance, Ancestry& ancestry) {
  if (ancestry.size() == distance) ancestry.emplace_back();
  ancestry[distance].push_back(&type);
  if (const auto* const single = dynamic_cast<const abi::__si_class_type_info*>(&type))
    add_with_bases(*single->__base_type, distance + 1, ancestry);
  if (const auto* const several = dynamic_cast<const abi::__vmi_class_type_info*>(&type)) {
    for (const auto& base : std::span{&several->__base_info[0], several->__base_count}) {
      if (base.__is_public_p()) add_with_bases(*base.__base_type, distance + 1, ancestry);
    }
  }
}

}  // namespace

Ancestry ancestry_of(const std::exception_ptr& error) {
  Ancestry ancestry;
  try {
    if (error) std::rethrow_exception(error);
  } catch (...) {
    add_with_bases(*abi::__cxa_current_exception_type(), 0, ancestry);
  }
  return ancestry;
}

}  // namespace weir
