package credential

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	redacted = "[redacted]"
	// distinctiveLength is the length from which a secret does not occur in
	// other text by chance.
	distinctiveLength = 8
)

// Distinctive returns those of secrets that are long enough to be taken out of
// ordinary data, as opposed to an error, without damaging it.
func Distinctive(secrets []string) []string {
	short := func(secret string) bool { return len(secret) < distinctiveLength }
	if !slices.ContainsFunc(secrets, short) {
		return secrets
	}
	return slices.DeleteFunc(slices.Clone(secrets), short)
}

// Redact returns text with each secret replaced by "[redacted]", whether it is
// spelt plainly, as in a URL or as in a JSON string. A secret that is not
// [Distinctive] is replaced only where it is a whole word.
func Redact(text string, secrets []string) string {
	return replaceAll(text, spellings(secrets))
}

// RedactJSON is [Redact] for each string of a valid JSON text, however that is
// escaped. Every other byte stays as it is.
func RedactJSON(data []byte, secrets []string) []byte {
	forms := spellings(secrets)
	if !mayHold(data, forms) {
		return data
	}
	out := make([]byte, 0, len(data))
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + 1
		for ; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		quoted := data[start : end+1]
		out, data = append(out, data[:start]...), data[end+1:]
		// Both calls fail only for invalid UTF-8, which they replace.
		text, _ := jsontext.AppendUnquote(nil, quoted)
		if clean := replaceAll(string(text), forms); clean != string(text) {
			quoted, _ = jsontext.AppendQuote(nil, clean)
		}
		out = append(out, quoted...)
	}
}

// mayHold is false only if no string of data, once unescaped, holds a form.
func mayHold(data []byte, forms []string) bool {
	for _, form := range forms {
		if strings.Contains(form, `\`) || bytes.Contains(data, []byte(form)) {
			return true
		}
	}
	return len(forms) > 0 && bytes.Contains(data, []byte(`\u`))
}

func replaceAll(text string, forms []string) string {
	for _, form := range forms {
		switch {
		case len(form) >= distinctiveLength:
			text = strings.ReplaceAll(text, form, redacted)
		case strings.Contains(text, form):
			word := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(form, "\uFFFD")) + `($|\W)`)
			// Neighbours share the character between them, so one pass takes every other one.
			for range 2 {
				text = word.ReplaceAllString(text, "${1}"+redacted+"${2}")
			}
		}
	}
	return text
}

// spellings returns the forms that secrets take, longest first, so that a
// secret that contains another is replaced whole.
func spellings(secrets []string) []string {
	forms := make([]string, 0, len(secrets))
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		forms = append(forms, secret)
		if inQuery := url.QueryEscape(secret); inQuery != secret {
			quoted, _ := jsontext.AppendQuote(nil, secret)
			inJSON := string(quoted[1 : len(quoted)-1])
			forms = append(forms, inQuery, url.PathEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(forms)
}
