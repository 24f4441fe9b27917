package binding

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// A cookie parameter is one cookie, percent-encoded where it must be. In the style
// "cookie" it is never encoded, and if it explodes it is a cookie for each item or member.

// asForm returns the form of a cookie parameter. No other cookie is a member of it.
func (f *field) asForm() *form {
	return &form{fields: []field{*f}, reserved: func(string) bool { return true }}
}

// readCookie returns the value of a cookie parameter, or nil.
func (f *field) readCookie(r *http.Request) (any, error) {
	pairs := url.Values{}
	for _, cookie := range r.Cookies() {
		if f.style != surface.StyleCookie {
			cookie.Value = wire.Unescape(cookie.Value)
		}
		pairs.Add(cookie.Name, cookie.Value)
	}
	values, err := f.asForm().read(pairs)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// cookies returns the name=value pairs of a cookie parameter.
func (f *field) cookies(v any) (cookies []string, err error) {
	escape := cookieEscape
	if f.style == surface.StyleCookie {
		escape = verbatim
	}
	pairs, err := f.asForm().pairs(f, v, escape)
	for _, p := range pairs {
		if strings.TrimSpace(p.text) != p.text || strings.ContainsFunc(p.key+p.text, notInCookie) {
			return nil, errors.New("has a character that a cookie cannot hold; percent-encode it")
		}
		cookies = append(cookies, p.key+"="+p.text)
	}
	return cookies, err
}

func notInCookie(r rune) bool { return r < ' ' || r >= 0x7f || r == '"' || r == ';' || r == '\\' }

// cookieEscape escapes only what a cookie cannot hold, since many servers do
// not unescape.
func cookieEscape(text string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if notInCookie(rune(c)) || c == ' ' || c == ',' || c == '%' {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
