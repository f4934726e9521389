"""What datasets and stamping both use: fonts, geometry and blending."""
