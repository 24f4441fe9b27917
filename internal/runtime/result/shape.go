package result

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/jsonpath"
)

// A Shape is the part of a structured result that a caller wants. It has the
// form of the arguments of call_read_tool.
type Shape struct {
	// Select is a JSONPath. With it, the result is a page of the matches.
	Select string `json:"select,omitzero"`
	Offset int    `json:"offset,omitzero"`
	// Limit is [DefaultLimit] if nil.
	Limit *int `json:"limit,omitzero"`
	// CountBy is a dotted path, by whose values all the matches are counted.
	CountBy string `json:"count_by,omitzero"`
	// Fields are the dotted paths to keep, of each match or else of the result.
	Fields []string `json:"fields,omitempty"`
}

const (
	// DefaultLimit is the size of a page of matches.
	DefaultLimit = 50
	// maxCounts bounds the different values that are counted.
	maxCounts = 10_000
)

// Check refuses a shape that no result could have, before the call is made.
func (s *Shape) Check() *fault.Error {
	if s.Select == "" {
		if s.Offset != 0 || s.Limit != nil || s.CountBy != "" {
			return fault.New(fault.BadRequest, `"offset", "limit" and "count_by" apply to the matches of "select", `+
				`such as $.result[*]; the tool's own arguments go in "arguments"`)
		}
		return nil
	}
	if _, err := jsonpath.Parse(s.Select); err != nil {
		return badSelect(err)
	}
	return nil
}

func badSelect(err error) *fault.Error { return fault.New(fault.BadRequest, `"select": %v`, err) }

// apply returns the part of a structured result. It refuses a page that is far
// past maxBytes, the limit on results, without holding it. Zero is no limit.
func (s *Shape) apply(object []byte, maxBytes int) ([]byte, *fault.Error) {
	if object == nil {
		return nil, fault.New(fault.BadRequest, `"select" and "fields" need a JSON result, and this one is not`)
	}
	var shaped []byte
	var err *fault.Error
	if s.Select == "" {
		shaped, err = keepFields(object, s.Fields)
	} else {
		shaped, err = s.selectPage(object, cmp.Or(maxBytes, MaxAnswerBytes))
	}
	if err != nil {
		return nil, err
	}
	// No shape hides that there is a further page, or that a stream was cut short.
	for name, value := range jsonval.Members(object) {
		stays := string(name) == wire.MemberHeaders || string(name) == memberStopped && isEvents(object)
		if stays && jsonval.Get(shaped, string(name)) == nil {
			shaped = jsonval.AddMember(shaped, string(name), value)
		}
	}
	return shaped, nil
}

func (s *Shape) selectPage(object []byte, maxBytes int) ([]byte, *fault.Error) {
	path, err := jsonpath.Parse(s.Select)
	if err != nil {
		return nil, badSelect(err)
	}
	p := &page{
		Shape: s, limit: DefaultLimit, maxBytes: maxBytes,
		fields: newProjection(s.Fields, false), counts: map[string]int{},
	}
	if s.Limit != nil {
		p.limit = *s.Limit
	}
	if err := path.Select(object, p.add); err != nil {
		return nil, badSelect(err)
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return p.encode(), nil
}

// A page collects the answer to a select.
type page struct {
	*Shape
	limit   int
	matches int
	// size counts the bytes of the items, which are kept up to maxBytes or maxPooled.
	size, maxBytes int
	// fields has the items, each followed by a comma.
	fields *projection
	counts map[string]int
	// first is the first match.
	first []byte
}

// add takes a match, and returns the work that it did.
func (p *page) add(match []byte) (work int) {
	const passes = 4 // of a projection or a count over a match, at a guess of its depth
	p.matches++
	if p.matches == 1 {
		p.first = match
	}
	onPage := p.matches > p.Offset && p.matches-p.Offset <= p.limit
	// A field that this page lacks is no typo if another match has it.
	if onPage || p.fields.unmatched() >= 0 {
		before := len(p.fields.out)
		p.fields.add(match)
		p.fields.out = append(p.fields.out, ',')
		if onPage {
			p.size += len(p.fields.out) - before
		}
		if !onPage || p.size > max(p.maxBytes, maxPooled) {
			p.fields.out = p.fields.out[:before]
		}
		work += (passes + len(p.Fields)/passes) * len(match)
	}
	if p.CountBy != "" {
		p.count(match, p.CountBy, jsonval.MaxDepth)
		work += passes * len(match)
	}
	return work
}

// count counts each value at a dotted path, which passes through arrays.
func (p *page) count(value []byte, path string, depth int) {
	switch {
	case depth == 0 || len(p.counts) > maxCounts:
	case value[0] == '[':
		for element := range jsonval.Elements(value) {
			p.count(element, path, depth-1)
		}
	case path == "" && value[0] == '"':
		p.counts[string(jsonval.Unquote(value))]++
	case path == "":
		p.counts[string(value)]++
	default:
		for name, member := range jsonval.Members(value) {
			if rest, ok := cutName(path, name); ok {
				p.count(member, rest, depth-1)
			}
		}
	}
}

func (p *page) check() *fault.Error {
	switch {
	case p.matches == 0:
		return nil
	case p.size > len(p.fields.out):
		return tooLarge(p.maxBytes, p.size,
			`the page is %d bytes, over the limit of %d; lower "limit", or give "fields"`, p.size, p.maxBytes)
	case len(p.counts) > maxCounts:
		return fault.New(fault.BadRequest, `"count_by" finds more than %d different values`, maxCounts)
	case p.CountBy != "" && len(p.counts) == 0:
		named := newProjection([]string{p.CountBy}, false)
		named.add(p.first)
		if err := named.check(p.first); err != nil {
			return err
		}
	}
	return p.fields.check(p.first)
}

func (p *page) encode() []byte {
	answer := jsonval.AddMember(nil, "matches", number(p.matches))
	answer = jsonval.AddMember(answer, "items", closeArray(append([]byte("["), p.fields.out...)))
	if p.CountBy == "" {
		return answer
	}
	counts := []byte("{}")
	commonest := func(a, b string) int { return cmp.Or(p.counts[b]-p.counts[a], cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(p.counts), commonest) {
		counts = jsonval.AddMember(counts, value, number(p.counts[value]))
	}
	return jsonval.AddMember(answer, "counts", counts)
}
