// Gradients of a whole program, as a program.
#pragma once

#include <string>
#include <vector>

#include "oarlock/program.hpp"

namespace oarlock {

// A program that also takes "Y@GRAD" for each float output Y, and also gives "X@GRAD" for each X of
// `names`. These are inputs or parameters, which become inputs; by default they are all the float
// inputs. The result can be differentiated again, and a name that is taken then ends in "@GRAD2".
OARLOCK_API Program differentiate(const Program& program,
                                  const std::vector<std::string>& names = {});

}  // namespace oarlock
