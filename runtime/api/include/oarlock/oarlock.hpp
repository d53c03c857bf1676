// The whole application API.
#pragma once

#include "oarlock/codegen.hpp"
#include "oarlock/error.hpp"
#include "oarlock/plugins.hpp"
#include "oarlock/program.hpp"
#include "oarlock/session.hpp"
#include "oarlock/static_io.hpp"
#include "oarlock/tensor.hpp"
