oarlock_add_plugin(func)
