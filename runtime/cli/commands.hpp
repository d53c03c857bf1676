// The commands. Each gives the program's exit status, or throws.
#pragma once

#include "arguments.hpp"

namespace oarlock::cli {

int run_command(const Arguments& arguments);
int inspect_command(const Arguments& arguments);
int opt_command(const Arguments& arguments);
int viz_command(const Arguments& arguments);
int convert_command(const Arguments& arguments);
int codegen_command(const Arguments& arguments);
int bench_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int exec_command(const Arguments& arguments);
int plugins_command(const Arguments& arguments);
int conform_command(const Arguments& arguments);
int new_command(const Arguments& arguments);
int paths_command(const Arguments& arguments);

Session open_session(const Arguments& arguments);

}  // namespace oarlock::cli
