add_test(NAME example COMMAND oarlock::command check example.oir --device @NAME@)
