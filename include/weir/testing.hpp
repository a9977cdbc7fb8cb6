#pragma once

// For the tests of programs that use Weir. It assumes no test framework: results are values, and what goes
// wrong is thrown.

#include <weir/testing/controllers.hpp>
#include <weir/testing/handlers.hpp>
#include <weir/testing/runtime.hpp>
#include <weir/weir.hpp>
