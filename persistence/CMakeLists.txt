weir_layer(persistence weir_core Boost::url PkgConfig::hiredis SQLite::SQLite3)
