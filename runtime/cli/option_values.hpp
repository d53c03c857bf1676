// Reads the values that people type after options. Each throws UsageError.
#pragma once

#include <string_view>

#include "arguments.hpp"

namespace oarlock::cli {

int parse_count(std::string_view option, std::string_view text);
double parse_share(std::string_view option, std::string_view text);
std::chrono::duration<double> parse_seconds(std::string_view option, std::string_view text);
// Bytes, or a number with a unit: kB, MB and GB count thousands; K, KiB and so on count 1024s.
size_t parse_size(std::string_view option, std::string_view text);

void add_option(std::string_view text, Options& options);
// Takes "x=1,3,48,192", also with x between the sizes or brackets around them.
void add_shape(std::string_view text, std::map<std::string, Shape>& shapes);
// Likewise, but the name is needed, and a size of ? or -1 stays free.
void add_pin(std::string_view text, std::map<std::string, Shape>& pins);

}  // namespace oarlock::cli
