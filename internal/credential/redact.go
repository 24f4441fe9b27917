package credential

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const redacted = "[redacted]"

// Redact returns text with each secret replaced by "[redacted]", whether it is
// spelt plainly, as in a URL or as in a JSON string.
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
		text = strings.ReplaceAll(text, form, redacted)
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
