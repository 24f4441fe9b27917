package corpus

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// A maker makes up values for the schemas of one surface. It guesses, and lets
// the validator judge.
type maker struct {
	rand        *rand.Rand
	definitions map[string]surface.Schema
	decoded     map[string]any
	validator   *schema.Set
	// serial makes each value differ, so that a swap of two shows.
	serial int
	// fullness is the chance that an optional member is given.
	fullness float64
	// budget is how many more optional members this value may have.
	budget int
	// stuck is set when a value needs two types at once, or has no end.
	stuck bool
}

type object = map[string]any

func newMaker(s *surface.Surface) *maker {
	return &maker{
		rand: rand.New(rand.NewPCG(1, 2)), definitions: s.Schemas, decoded: object{},
		validator: schema.NewSet(s.Schemas),
	}
}

var errNoValue = errors.New("its schema admits no value")

// valid returns a value of the schema that accept takes too.
func (m *maker) valid(text surface.Schema, full bool, accept func(any) bool) (any, error) {
	compiled, err := m.validator.Compile(text)
	if err != nil {
		return nil, err
	}
	root, _ := jsonval.Decode(text) // an empty text is any value, as nil is
	var problems []schema.Problem
	const attempts = 200
	hopeless := true
	for attempt := range attempts {
		// A full value gets emptier, and a bare one fuller, until one is valid.
		if m.fullness, m.budget = float64(attempt)/attempts, 300; full {
			m.fullness = math.Pow(0.9, float64(attempt%50))
		}
		m.stuck = false
		v := m.value(0, root)
		hopeless = hopeless && m.stuck
		if !accept(v) {
			continue
		}
		if problems = compiled.Validate(v); problems == nil {
			return v, nil
		}
	}
	if hopeless {
		return nil, errNoValue
	}
	return nil, fmt.Errorf("no valid value was found for %.300s: %v", text, problems)
}

// conjunction is the schemas that one value must fit, each choice made.
type conjunction []object

func (m *maker) flatten(into conjunction, s any) conjunction {
	part, ok := s.(object)
	if !ok || len(into) > 200 {
		return into
	}
	into = append(into, part)
	if ref, ok := part["$ref"].(string); ok {
		name := strings.TrimPrefix(ref, surface.RefPrefix)
		if m.decoded[name] == nil {
			m.decoded[name], _ = jsonval.Decode(m.definitions[name])
		}
		into = m.flatten(into, m.decoded[name])
	}
	for _, member := range list(part["allOf"]) {
		into = m.flatten(into, member)
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if branches := list(part[keyword]); branches != nil {
			into = m.flatten(into, branches[m.rand.IntN(len(branches))])
		}
	}
	return into
}

func list(v any) []any {
	items, _ := v.([]any)
	return items
}

func (c conjunction) all(keyword string) (values []any) {
	for _, part := range c {
		if v, ok := part[keyword]; ok {
			values = append(values, v)
		}
	}
	return values
}

func (c conjunction) text(keyword string) (text string) {
	for _, v := range c.all(keyword) {
		text = jsonval.Text(v)
	}
	return text
}

func (c conjunction) number(keyword string, fallback float64) float64 {
	if n, err := strconv.ParseFloat(c.text(keyword), 64); err == nil {
		return n
	}
	return fallback
}

func (m *maker) typeOf(c conjunction) string {
	var types []any
	for _, declared := range c.all("type") {
		names := list(declared)
		if names == nil {
			names = []any{declared}
		}
		common := slices.DeleteFunc(slices.Clone(names), func(name any) bool { return !slices.Contains(types, name) })
		narrows := slices.Contains(types, "number") && slices.Contains(names, "integer")
		if len(common) > 0 {
			names = common
		} else if slices.Contains(types, "integer") && slices.Contains(names, "number") {
			continue
		} else if types != nil && !narrows {
			m.stuck = true
		}
		types = names
	}
	switch {
	case types != nil:
		return types[m.rand.IntN(len(types))].(string)
	case c.all("properties") != nil || c.all("required") != nil || c.all("additionalProperties") != nil:
		return "object"
	case c.all("items") != nil || c.all("prefixItems") != nil:
		return "array"
	}
	return "string"
}

func (m *maker) value(depth int, schemas ...any) any {
	var c conjunction
	for _, s := range schemas {
		c = m.flatten(c, s)
	}
	m.serial++
	if constants := c.all("const"); constants != nil {
		return constants[0]
	}
	if enums := c.all("enum"); enums != nil {
		values := list(slices.MinFunc(enums, func(a, b any) int { return len(list(a)) - len(list(b)) }))
		return values[m.rand.IntN(len(values))]
	}
	switch t := m.typeOf(c); {
	case t == "null":
		return nil
	case depth > 24:
		m.stuck = true
		return nil
	case t == "boolean":
		return m.rand.IntN(2) == 0
	case t == "integer" || t == "number":
		return m.numberFor(c, t == "integer")
	case t == "array":
		return m.arrayFor(c, depth)
	case t == "object":
		return m.objectFor(c, depth)
	}
	return m.stringFor(c)
}

func (m *maker) optional(depth int) bool {
	if depth > 5 || m.budget == 0 || m.rand.Float64() >= m.fullness {
		return false
	}
	m.budget--
	return true
}

func (m *maker) numberFor(c conjunction, integer bool) jsonval.Number {
	least := c.number("minimum", c.number("exclusiveMinimum", math.Inf(-1)))
	most := c.number("maximum", c.number("exclusiveMaximum", math.Inf(1)))
	step := c.number("multipleOf", 0.25)
	if integer {
		step = math.Ceil(step)
		if c.text("format") == "int64" && math.IsInf(most, 1) && step == 1 {
			return jsonval.Number(strconv.Itoa(1<<53 + 1 + 2*m.serial))
		}
	}
	low := max(least, min(1, most-100))
	n := math.Ceil((low+m.rand.Float64()*min(100, most-low))/step) * step
	if n > most {
		n = least
	}
	return jsonval.Number(strconv.FormatFloat(math.Round(n*1e6)/1e6, 'f', -1, 64))
}

func (m *maker) arrayFor(c conjunction, depth int) []any {
	items := []any{}
	for _, prefix := range c.all("prefixItems") {
		for _, s := range list(prefix)[min(len(items), len(list(prefix))):] {
			items = append(items, m.value(depth+1, s))
		}
	}
	length := c.number("minItems", 0)
	if depth == 0 || m.optional(depth) {
		length = max(length, min(c.number("maxItems", 2), float64(1+m.rand.IntN(2))))
	}
	for len(items) < int(length) {
		items = append(items, m.value(depth+1, append(c.all("items"), c.all("contains")...)...))
	}
	return items
}

func (m *maker) objectFor(c conjunction, depth int) object {
	declared, required := map[string][]any{}, map[string]bool{}
	for _, properties := range c.all("properties") {
		for name, s := range properties.(object) {
			declared[name] = append(declared[name], s)
		}
	}
	for _, names := range c.all("required") {
		for _, name := range list(names) {
			if required[name.(string)] = true; declared[name.(string)] == nil {
				declared[name.(string)] = c.all("additionalProperties")
			}
		}
	}
	v := object{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		barred := slices.ContainsFunc(declared[name], func(s any) bool {
			schema, ok := s.(object)
			return ok && schema["readOnly"] == true || !ok && s == false
		})
		if required[name] || !barred && m.optional(depth) {
			v[name] = m.value(depth+1, declared[name]...)
		}
	}
	// Undeclared members are given only where the schema asks for them.
	others := c.all("additionalProperties")
	closed := slices.Contains(slices.DeleteFunc(slices.Clone(others), isObject), any(false))
	asked := c.all("patternProperties") == nil && !closed && (len(declared) == 0 || others != nil && depth > 0)
	if asked && (depth == 0 || m.optional(depth)) {
		v["key"+strconv.Itoa(m.serial)] = m.value(depth+1, others...)
	}
	return v
}

func isObject(v any) bool {
	_, ok := v.(object)
	return ok
}

var formats = map[string]string{
	"date-time": "2031-04-05T06:07:%02dZ", "date": "20%02d-04-05", "time": "06:07:%02dZ", "duration": "PT%dS",
	"uuid": "123e4567-e89b-42d3-a456-4266141740%02d", "email": "user%d@example.com", "idn-email": "user%d@example.com",
	"hostname": "host%d.example.com", "ipv4": "192.0.2.%d", "ipv6": "2001:db8::%d",
	"json-pointer": "/a/%d", "relative-json-pointer": "%d",
	"uri": "https://example.com/%d", "url": "https://example.com/%d", "iri": "https://example.com/%d",
}

func (m *maker) stringFor(c conjunction) string {
	pattern := c.text("pattern")
	if pattern != "" && (formats[c.text("format")] == "" || m.rand.IntN(2) == 0) {
		if parsed, err := syntax.Parse(beyondGo.ReplaceAllStringFunc(pattern, inGo), syntax.Perl); err == nil {
			return m.match(parsed, int(c.number("minLength", 0)))
		}
	}
	if format, ok := formats[c.text("format")]; ok {
		return fmt.Sprintf(format, m.serial%60)
	}
	text := fmt.Sprintf("v%03d", m.serial%1000) // which is base64 too
	text += strings.Repeat("x", max(0, int(c.number("minLength", 0))-len(text)))
	return text[:int(min(float64(len(text)), c.number("maxLength", math.Inf(1))))]
}

// beyondGo matches simple look-arounds, which are dropped, and \u escapes.
var beyondGo = regexp.MustCompile(`\(\?<?[=!](?:[^()]|\([^()]*\))*\)|\\u[0-9a-fA-F]{4}|\{(\d+),\d{4,}\}`)

func inGo(construct string) string {
	switch construct[0] {
	case '\\':
		return `\x{` + construct[2:] + "}"
	case '{':
		return construct[:strings.Index(construct, ",")+1] + "}"
	}
	return ""
}

// match returns text that the expression matches, of letters and digits if it can.
func (m *maker) match(re *syntax.Regexp, length int) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return string("abcdefXYZ0123"[m.rand.IntN(13)])
	case syntax.OpCharClass:
		var plain []rune
		for _, r := range "abcdefABCDEF0123456789xyzXYZ" {
			for pair := range slices.Chunk(re.Rune, 2) {
				if pair[0] <= r && r <= pair[1] {
					plain = append(plain, r)
				}
			}
		}
		if plain == nil {
			return string(re.Rune[:min(1, len(re.Rune))])
		}
		return string(plain[m.rand.IntN(len(plain))])
	case syntax.OpAlternate:
		return m.match(re.Sub[m.rand.IntN(len(re.Sub))], length)
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		times := max(re.Min, 1+m.rand.IntN(3)+length*m.rand.IntN(2))
		if re.Op == syntax.OpQuest {
			times = m.rand.IntN(2)
		} else if re.Op == syntax.OpRepeat && re.Max >= 0 {
			times = min(times, re.Max)
		}
		for range times {
			text += m.match(re.Sub[0], 0)
		}
		return text
	}
	for _, sub := range re.Sub {
		text += m.match(sub, length)
	}
	return text
}
