weir_layer(config weir_tasks PkgConfig::yaml)
