weir_layer(controllers weir_core)
