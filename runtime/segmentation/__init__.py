"""From a prepared image to a class mask, on the GPU or the CPU."""
