#pragma once

// What all of the command's JSON has in common.

#include <string>

#include <google/protobuf/util/json_util.h>

#include <weir/failure.hpp>

#include "messages/output.pb.h"

namespace weir::cli {

google::protobuf::util::JsonPrintOptions json_options();
/// One line, for a message of a type that is compiled in.
std::string to_json(const google::protobuf::Message& message);

google::protobuf::Timestamp timestamp(Time time);
void fill(messages::output::Failure& out, const Failure& failure);

}  // namespace weir::cli
