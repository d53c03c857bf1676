oarlock_add_plugin(quant)
