oarlock_add_plugin(tensor)
