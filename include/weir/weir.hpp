#pragma once

// All of Weir's public interface.

#include <weir/client.hpp>
#include <weir/clock.hpp>
#include <weir/codec.hpp>
#include <weir/controllers.hpp>
#include <weir/error.hpp>
#include <weir/flow.hpp>
#include <weir/future.hpp>
#include <weir/job.hpp>
#include <weir/limits.hpp>
#include <weir/log_handle.hpp>
#include <weir/log_tasks.hpp>
#include <weir/nodes.hpp>
#include <weir/pipeline.hpp>
#include <weir/pipeline_file.hpp>
#include <weir/policy.hpp>
#include <weir/processor.hpp>
#include <weir/queue_handle.hpp>
#include <weir/runtime.hpp>
#include <weir/server.hpp>
#include <weir/settings.hpp>
#include <weir/store_admin.hpp>
#include <weir/trace.hpp>
