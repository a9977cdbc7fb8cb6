weir_layer(config weir_tasks yaml-cpp)
