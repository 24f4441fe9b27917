package redact

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func inPieces(s Stream, data []byte, size int) string {
	var out []byte
	for piece := range slices.Chunk(data, size) {
		out = append(out, s.Next(piece, false)...)
	}
	return string(append(out, s.Next(nil, true)...))
}

// each escapes every character, or only those other than letters and digits.
func each(format string, all bool) func(string) string {
	return func(text string) (escaped string) {
		for _, r := range text {
			if all || r >= 0x80 || !isAlphanumeric(byte(r)) {
				escaped += fmt.Sprintf(format, r)
			} else {
				escaped += string(r)
			}
		}
		return escaped
	}
}

var escapers = []func(string) string{
	url.QueryEscape, url.PathEscape, html.EscapeString,
	each("&#%d;", false), each("&#x%X;", false), each(`\u%04x`, false),
	strings.NewReplacer("&", "&amp;", "+", "&plus;", "/", "&sol;").Replace,
	strings.NewReplacer(`\`, `\\`, `"`, `\"`, "/", `\/`).Replace,
	func(text string) string { quoted := strconv.QuoteToASCII(text); return quoted[1 : len(quoted)-1] },
}

func TestEverySpellingInEveryPiece(t *testing.T) {
	for _, secret := range []string{`hvs.a+b/c="<long>"==`, "pässwörd-密码密码", "hunter2"} {
		set := New([]string{"another-secret-that-is-much-longer-than-these", secret})
		spelt := []string{secret, each("&#%d;", true)(secret), each(`\u%04X`, true)(secret)}
		for _, inner := range escapers {
			spelt = append(spelt, inner(secret))
			for _, outer := range escapers {
				spelt = append(spelt, outer(inner(secret)))
			}
		}
		for _, spelling := range spelt {
			data := []byte(`100% &a\n` + spelling + `%20` + spelling)
			for _, size := range []int{1, 7, len(data)} {
				if got := inPieces(Stream{Secrets: set}, data, size); got != `100% &a\n[redacted]%20[redacted]` {
					t.Fatalf("%s in pieces of %d gives %s", data, size, got)
				}
			}
		}
	}
}

func TestSecretThatLooksEscaped(t *testing.T) {
	const secret = `a%41b+c\td&lt; e`
	for _, escape := range escapers {
		if got := New([]string{secret}).Text(escape(secret)); got != mark {
			t.Errorf("%s gives %s", escape(secret), got)
		}
	}
}

func TestCharsets(t *testing.T) {
	for _, tt := range []struct {
		charset  encoding.Encoding
		secret   string
		labelled bool
		want     string
	}{
		{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "planted+token", false, "<[redacted]*******>"},
		{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "planted-token", false, "<[redacted]***>"},
		{utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), "planted-token", false, "<[redacted]***>"},
		{charmap.Windows1252, "pässwörd", false, "<[redacted]>"},
		{japanese.ShiftJIS, "あいことば", true, "<[redacted]>"},
	} {
		set := New([]string{tt.secret})
		if tt.labelled {
			set = set.InCharset(tt.charset)
		}
		data, _ := tt.charset.NewEncoder().String("<" + strings.ReplaceAll(tt.secret, "+", "&#43;") + ">")
		for _, size := range []int{1, 3, len(data)} {
			got, _ := tt.charset.NewDecoder().String(inPieces(Stream{Secrets: set}, []byte(data), size))
			if got != tt.want {
				t.Errorf("%v in pieces of %d gives %q", tt.charset, size, got)
			}
		}
	}
}

func TestBase64(t *testing.T) {
	const secret = "planted?token>~"
	for _, before := range []string{"", "a", "ab", "user:"} {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			got := New([]string{secret}).Text(alphabet.EncodeToString([]byte(before + secret + "!")))
			if !strings.Contains(got, mark) || len(got) > len(mark)+2*len(before)+4 {
				t.Errorf("after %q: %s", before, got)
			}
		}
	}
}

func TestOtherDataIsUntouched(t *testing.T) {
	set := New([]string{"planted-token", "hunter2", "abc"}).InData()
	words := []string{
		"planted", "-toke", "hunter", "abc", " ", `\`, `\u`, "d83d", "%", "2", "&", "#", ";", "\x00", "\xff",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var data string
		for range random.IntN(30) {
			data += words[random.IntN(len(words))]
		}
		if strings.Contains(data, "hunter") && strings.Contains(data, "2") {
			continue
		}
		if got := inPieces(Stream{Secrets: set}, []byte(data), 1+random.IntN(9)); got != data {
			t.Fatalf("%q became %q", data, got)
		}
	}
}

func TestStreamHoldsBackOnlyThePossibleStartOfASecret(t *testing.T) {
	s := Stream{Secrets: New([]string{"planted-token"}), KeepLength: true}
	for _, step := range [][2]string{
		{"data: 1\n\n", "data: 1\n\n"},
		{"a plan", "a "},
		{"ted&#4", ""},
		{"5;token!", "[redacted]*******!"},
	} {
		if got := s.Next([]byte(step[0]), false); string(got) != step[1] {
			t.Errorf("after %q came %q, want %q", step[0], got, step[1])
		}
	}
}

var ordinary = bytes.Repeat(
	[]byte(`{"id":"0f8fad5b-d9cb","name":"A \"quoted\" name","url":"/x?a=1&b=2","n":12.5},`), 400)

func TestOrdinaryJSONIsNotCopied(t *testing.T) {
	set := New([]string{"hvs.CAESIJ3k9-planted-token"})
	if n := testing.AllocsPerRun(10, func() { (&Stream{Secrets: set}).Next(ordinary, true) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkStream(b *testing.B) {
	s := Stream{Secrets: New([]string{"hvs.CAESIJ3k9-planted-token"})}
	b.SetBytes(int64(len(ordinary)))
	for b.Loop() {
		s.Next(ordinary, true)
	}
}
