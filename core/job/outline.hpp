#pragma once

#include <weir/jsl.hpp>

#include "messages/job.pb.h"

namespace weir::job {

messages::JobOutline outline_of(const jsl::Document& document);
/// Throws DecodeError.
jsl::Document document_of(const messages::JobOutline& outline);

}  // namespace weir::job
