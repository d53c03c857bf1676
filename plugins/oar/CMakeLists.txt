find_package(ZLIB REQUIRED)
oarlock_add_plugin(oar LIBRARIES ZLIB::ZLIB)
