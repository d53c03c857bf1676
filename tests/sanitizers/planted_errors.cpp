// Makes the error that its argument names, for a sanitizer to find.
#include <limits>
#include <string_view>
#include <vector>

int main(int count, char** arguments) {
  const std::string_view error = arguments[count - 1];
  std::vector<int> numbers(count, std::numeric_limits<int>::max());
  const int* first = numbers.data();
  volatile int result = 0;
  if (error == "read past the end") result = first[count];
  if (error == "overflow") result = *first + count;
  if (error == "wide float") result = static_cast<int>(*first * 2.0);
  numbers.pop_back();
  if (error == "index past the size") result = numbers[count - 1];
  // Many, since a stale copy of the last address may stay on the stack.
  for (int left = error == "leak" ? 100 : 0; left > 0; --left) result = *new int(0);
  return result * 0;
}
