import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from skimage import data


@pytest.fixture(scope="session")
def photo():
    """Its sides are no multiples of any codec's blocks."""
    return Image.fromarray(data.astronaut()[30:131, 150:299])


@pytest.fixture
def metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Copyright] = "© Ada".encode()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.LensModel] = "50 mm"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    return {
        "exif": exif.tobytes(),
        "xmp": b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:rights>Ada</dc:rights></x:xmpmeta>',
        "icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
    }


@pytest.fixture
def edit(tmp_path):
    """Tint one small box of a file and write it. Returns the new file, the wanted RGB, and where it is far away."""
    from watermark_lab.images import Picture, write_picture

    def edit(path, as_png=False):
        picture = Picture(path)
        wanted = picture.rgb()
        wanted[20:36, 18:44] = wanted[20:36, 18:44] // 2 + np.uint8([110, 90, 100])
        picture.paint(wanted)
        out = tmp_path / "out" / (f"{path.stem}.png" if as_png else path.name)
        write_picture([picture], out, as_png=as_png)
        away = np.ones(wanted.shape[:2], bool)
        away[3:53, 1:61] = False
        return out, picture.rgb(), away

    return edit
