// The whole application API.
#pragma once

#include "oarlock/autograd.hpp"
#include "oarlock/codegen.hpp"
#include "oarlock/dlpack.hpp"
#include "oarlock/eager.hpp"
#include "oarlock/error.hpp"
#include "oarlock/functions.hpp"
#include "oarlock/indexing.hpp"
#include "oarlock/plugins.hpp"
#include "oarlock/program.hpp"
#include "oarlock/session.hpp"
#include "oarlock/static_io.hpp"
#include "oarlock/tensor.hpp"
#include "oarlock/tensor_operators.hpp"
