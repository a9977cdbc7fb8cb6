weir_layer(config weir_tasks LibXml2::LibXml2 PkgConfig::yaml)
