"""The metadata that marks frames and videos as synthetic. It says nothing of machine or inputs."""

import struct
import zlib

SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeSynthetic"

XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" '
    'xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    f'xmp:CreatorTool="Facecast" Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPE}"/>'
    "</rdf:RDF></x:xmpmeta>"
)

_PNG_TEXT = b"iTXtXML:com.adobe.xmp\0\0\0\0\0" + XMP.encode()
PNG_CHUNK = struct.pack(">I", len(_PNG_TEXT) - 4) + _PNG_TEXT + struct.pack(">I", zlib.crc32(_PNG_TEXT))
"""`XMP` as a chunk of a PNG."""

_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
MP4_BOX = struct.pack(">I4s", 24 + len(XMP), b"uuid") + _XMP_UUID + XMP.encode()
"""`XMP` as a top-level box of an MP4 or QuickTime file."""
