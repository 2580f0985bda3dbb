//! Undoes a reply's `Content-Encoding`.

use std::io::Read;

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

/// What requests say that they accept.
pub(crate) const ACCEPTED: &str = "gzip, deflate, br";
/// RFC 9659 limits the window of zstd in HTTP to 8 MiB.
const ZSTD_WINDOW_BITS: u32 = 23;

fn decoder<'a>(coding: &str, bytes: &'a [u8]) -> Option<Box<dyn Read + 'a>> {
    Some(match coding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(bytes)),
        // RFC 9110, 8.4.1.2: some servers leave out the zlib wrapper.
        "deflate" if bytes.first().is_some_and(|first| first & 0x0f == 8) => Box::new(ZlibDecoder::new(bytes)),
        "deflate" => Box::new(DeflateDecoder::new(bytes)),
        "br" => Box::new(brotli::Decompressor::new(bytes, 4096)),
        "zstd" => {
            let mut decoder = zstd::Decoder::new(bytes).ok()?;
            decoder.window_log_max(ZSTD_WINDOW_BITS).ok()?;
            Box::new(decoder)
        }
        _ => return None,
    })
}

/// At most one byte more than `most`, and whether that is all of it. What can't be decoded is dropped, since a secret
/// in it couldn't be hidden.
pub(crate) fn decode(codings: &str, mut bytes: Vec<u8>, most: usize) -> (Vec<u8>, bool) {
    let mut is_whole = true;
    for coding in codings.rsplit(',').map(|coding| coding.trim().to_ascii_lowercase()) {
        // Some servers put the charset here.
        if bytes.is_empty() || ["", "identity", "none", "utf-8", "utf8", "binary"].contains(&coding.as_str()) {
            continue;
        }
        let mut decoded = vec![];
        let read = decoder(&coding, &bytes).map(|reader| reader.take(most as u64 + 1).read_to_end(&mut decoded));
        is_whole &= matches!(read, Some(Ok(length)) if length <= most);
        bytes = decoded;
    }
    (bytes, is_whole)
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = vec![];
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn each_coding_is_undone() {
        let (text, level) = (&b"[1, 2]"[..], Compression::fast());
        let gzip = |bytes: &[u8]| all(GzEncoder::new(bytes, level));
        let table = [
            ("gzip", [gzip(b"[1,"), gzip(b" 2]")].concat()),
            ("X-GZIP", gzip(text)),
            ("deflate", all(ZlibEncoder::new(text, level))),
            ("deflate", all(DeflateEncoder::new(text, level))),
            ("br", all(brotli::CompressorReader::new(text, 4096, 1, 20))),
            ("zstd, gzip", gzip(&zstd::encode_all(text, 1).unwrap())),
            ("identity", text.into()),
        ];
        for (coding, bytes) in table {
            assert_eq!(decode(coding, bytes, 100), (text.into(), true), "{coding}");
        }
        assert_eq!(decode("gzip", gzip(text), 3), (b"[1, ".into(), false));
        assert_eq!(decode("compress", text.into(), 100), (vec![], false));
    }
}
