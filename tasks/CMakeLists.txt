weir_layer(tasks)
