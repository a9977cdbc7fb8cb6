weir_layer(actors weir_controllers weir_persistence CAF::core)
