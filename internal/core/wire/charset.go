package wire

import (
	"mime"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Charset returns the charset that a media type names, or nil for none, for an
// unknown one and for UTF-8.
func Charset(mediaType string) encoding.Encoding {
	if !strings.Contains(mediaType, ";") || strings.HasSuffix(strings.ToLower(mediaType), "utf-8") {
		return nil
	}
	_, parameters, _ := mime.ParseMediaType(mediaType)
	charset, err := htmlindex.Get(parameters["charset"])
	if err != nil {
		charset, _ = ianaindex.IANA.Encoding(parameters["charset"])
	}
	if charset == unicode.UTF8 {
		return nil
	}
	return charset
}

// ToUTF8 decodes text by its byte-order mark, or else by its media type's charset.
// Other text is not copied, and may not be valid.
func ToUTF8(text []byte, mediaType string) []byte {
	const leastMark = 0xEF
	var decoder transform.Transformer = transform.Nop
	if charset := Charset(mediaType); charset != nil {
		decoder = charset.NewDecoder()
	} else if len(text) == 0 || text[0] < leastMark {
		return text
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(decoder), text) // what a decoder cannot read is U+FFFD
	return decoded
}
