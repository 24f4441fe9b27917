package schema

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// A pattern is an ECMA-262 regular expression. Go's engine runs it if it can.
// That has no lookaround or backreferences, which need a backtracking one.
type pattern struct {
	text         string
	linear       *regexp.Regexp
	instructions int
	backtracking *regexp2.Regexp
}

// CheckPattern returns an error if neither engine compiles the pattern.
func CheckPattern(text string) error {
	_, err := compilePattern(text)
	return err
}

func compilePattern(text string) (*pattern, error) {
	p := &pattern{text: text}
	if _, err := syntax.Parse(text, syntax.Perl); err == nil {
		return p, p.compileLinear(withECMAClasses(text))
	}
	re, err := regexp2.Compile(text, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		// Documents also hold Java's and .NET's forms.
		if re, err = regexp2.Compile(withECMAClasses(text), regexp2.RE2); err != nil {
			return p, err
		}
	}
	re.MatchTimeout = patternTime
	p.backtracking = re
	return p, nil
}

func (p *pattern) compileLinear(source string) error {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return err
	}
	p.instructions = len(program.Inst)
	p.linear, err = regexp.Compile(source)
	return err
}

// What \s, \S and the dot mean in ECMA-262. In Go they know only ASCII. The first
// two end in a range, so that a hyphen after them stays a hyphen.
const (
	ecmaSpace    = "\t-\r \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000\ufeff\u2028-\u2029"
	ecmaNotSpace = "\x00-\x08\x0e-\x1f!-\u009f\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e" +
		"\u2030-\u205e\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff"
	ecmaDot = "[^\n\r\u2028\u2029]"
)

var (
	// patternToken is a quoted text, an escape, a class or a dot.
	patternToken = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\.`)
	dotAllFlag   = regexp.MustCompile(`\(\?[a-zA-Z]*s`)
	withinClass  = strings.NewReplacer(`\\`, `\\`, `\s`, ecmaSpace, `\S`, ecmaNotSpace)
)

func withECMAClasses(text string) string {
	dotAll := dotAllFlag.MatchString(text)
	return patternToken.ReplaceAllStringFunc(text, func(token string) string {
		switch {
		case token == `\s` || token == `\S`:
			return "[" + withinClass.Replace(token) + "]"
		case token[0] == '[':
			return withinClass.Replace(token)
		case token == "." && !dotAll:
			return ecmaDot
		}
		return token
	})
}

// A match in Go's engine takes, for each byte, at most about this long for each
// instruction. A program of few instructions is therefore never slow.
const (
	instructionTime   = 20 * time.Nanosecond
	quickInstructions = 48
)

func (b *budget) matches(p *pattern, text string) bool {
	b.spend(2 + len(text)/keyBytesPerStep)
	switch {
	case b.exhausted != nil:
		return false
	case p.backtracking != nil:
		start := time.Now()
		matched, err := p.backtracking.MatchString(text)
		if err != nil {
			b.refusePattern(p)
		}
		b.spendTime(p, time.Since(start), len(text))
		return matched
	case p.instructions <= quickInstructions:
		return p.linear.MatchString(text)
	}
	timed := &timedText{budget: b, pattern: p, since: time.Now()}
	timed.Reset(text)
	defer timed.charge()
	return p.linear.MatchReader(timed)
}

// A timedText ends early once the budget is spent, which stops Go's engine.
type timedText struct {
	strings.Reader
	budget  *budget
	pattern *pattern
	// read counts the characters since the last charge.
	read  int
	since time.Time
}

func (t *timedText) ReadRune() (r rune, size int, err error) {
	if t.read++; t.read == 256 {
		t.charge()
	}
	if t.budget.exhausted != nil {
		return 0, 0, io.EOF
	}
	return t.Reader.ReadRune()
}

func (t *timedText) charge() {
	now := time.Now()
	// Any more than the match can have taken was a wait for the processor.
	most := time.Duration(t.read*t.pattern.instructions) * instructionTime
	t.budget.spendTime(t.pattern, min(now.Sub(t.since), most), t.read)
	t.read, t.since = 0, now
}

// hidePatterns returns a schema's text with every pattern in hexadecimal. The
// validator compiles patterns with Go's engine, and would refuse the others.
func hidePatterns(text []byte) []byte {
	if !bytes.Contains(text, []byte(`"pattern`)) {
		return text
	}
	// Schemas nest deeper than callers' values may.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var root any
	if decoder.Decode(&root) != nil {
		return text
	}
	hideWithin(root)
	return jsonval.Append(nil, root)
}

func hideWithin(v any) {
	s, _ := v.(map[string]any)
	for key, value := range s {
		switch key {
		case "pattern":
			s[key] = hex.EncodeToString([]byte(jsonval.Text(value)))
		case "properties", "patternProperties", "dependentSchemas", "$defs":
			named, _ := value.(map[string]any)
			hidden := map[string]any{}
			for name, sub := range named {
				hideWithin(sub)
				hidden[hex.EncodeToString([]byte(name))] = sub
			}
			if key == "patternProperties" {
				s[key] = hidden
			}
		case "allOf", "anyOf", "oneOf", "prefixItems":
			list, _ := value.([]any)
			for _, sub := range list {
				hideWithin(sub)
			}
		case "items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else",
			"unevaluatedItems", "unevaluatedProperties", "contentSchema":
			hideWithin(value)
		}
	}
}

// pattern compiles what [hidePatterns] hid.
func (b *builder) pattern(hidden *regexp.Regexp) *pattern {
	if known := b.set.patterns[hidden.String()]; known != nil {
		return known
	}
	text, hexErr := hex.DecodeString(hidden.String())
	p, err := compilePattern(string(text))
	if b.err = cmp.Or(b.err, hexErr, err); b.err == nil {
		b.set.patterns[hidden.String()] = p
	}
	return p
}
