#pragma once

#include "config/job/xml.hpp"

namespace weir::config {

/// Checks the names, order and number of a JSL document's elements and attributes. Throws Refusal.
void check_jsl_schema(const Xml& root);

}  // namespace weir::config
