package wire

import (
	"mime"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Charset returns the charset that a media type names, in lower case, or "" for none and for UTF-8.
func Charset(mediaType string) string {
	if !strings.Contains(mediaType, ";") || strings.HasSuffix(strings.ToLower(mediaType), "=utf-8") {
		return ""
	}
	_, parameters, _ := mime.ParseMediaType(mediaType)
	if name := strings.ToLower(parameters["charset"]); name != "utf-8" && name != "utf8" {
		return name
	}
	return ""
}

// ToUTF8 decodes text by its byte-order mark, or else by its media type's charset.
// Other text is not copied, and may not be valid.
func ToUTF8(text []byte, mediaType string) []byte {
	const leastMark = 0xEF
	name := Charset(mediaType)
	if name == "" && (len(text) == 0 || text[0] < leastMark) {
		return text
	}
	var decoder transform.Transformer = transform.Nop
	if charset, err := htmlindex.Get(name); err == nil {
		decoder = charset.NewDecoder()
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(decoder), text) // what a decoder cannot read is U+FFFD
	return decoded
}
