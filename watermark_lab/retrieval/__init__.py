"""Reading printed codes from photos: the networks, their training, and the decoders.

The task follows Zhang, Wang and Ivrissimtzis, "Single Image Watermark Retrieval from 3D Printed Surfaces via
Convolutional Neural Networks" (2018).
"""
