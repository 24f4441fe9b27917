package document

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Repeated names are reported by dropRepeats, with both positions. A lone
// surrogate escape, which JavaScript writes when it cuts a string, is replaced.
var jsonOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func isJSON(text string) bool { return jsontext.Value(text).IsValid(jsonOptions...) }

var jsonKinds = [256]Kind{'n': Null, 't': Bool, 'f': Bool, '0': Number, '"': String, '[': Array, '{': Object}

type jsonParser struct {
	*loader
	src *source
	dec *jsontext.Decoder
	// free holds nodes allocated ahead; members and items are stacks of the
	// children of the containers that are open.
	free    []Node
	members []Member
	items   []*Node
	scratch []byte
}

func (l *loader) parseJSON(src *source) *Node {
	dec := jsontext.NewDecoder(strings.NewReader(src.text), jsonOptions...)
	p := jsonParser{loader: l, src: src, dec: dec}
	root, err := p.value()
	if err == nil {
		if _, err = p.dec.ReadToken(); errors.Is(err, io.EOF) {
			return root
		}
		err = errors.New("invalid JSON: text follows the end of the document")
	}
	offset, fix := int(p.dec.InputOffset()), ""
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = int(syntax.ByteOffset)
		fix = "look for a missing or extra comma, quote or bracket; JSON has no comments"
		err = errors.New("invalid JSON: " + syntax.Err.Error())
	}
	l.problems.Errorf(src.position(offsetSpot(offset)), fix, "%v", err)
	return nil
}

func (p *jsonParser) value() (*Node, error) {
	if err := p.left.spend(budget{values: 1}); err != nil {
		return nil, err
	}
	if len(p.free) == 0 {
		p.free = make([]Node, min(len(p.src.text)/16+1, 512))
	}
	n := &p.free[0]
	n.src, p.free = p.src, p.free[1:]
	if n.kind = jsonKinds[p.dec.PeekKind()]; n.kind >= Array {
		return n, p.container(n)
	}
	var err error
	n.text, n.at, err = p.scalar()
	return n, err
}

// scalar returns a slice of the file, unless a string has escapes.
func (p *jsonParser) scalar() (string, spot, error) {
	raw, err := p.dec.ReadValue()
	if err != nil {
		return "", spot{}, err
	}
	end := int(p.dec.InputOffset())
	text := p.src.text[end-len(raw) : end]
	if raw[0] == '"' {
		text = text[1 : len(text)-1]
		if strings.Contains(text, `\`) {
			p.scratch, _ = jsontext.AppendUnquote(p.scratch[:0], raw) // see jsonOptions
			text = string(p.scratch)
		}
	}
	return text, offsetSpot(end - len(raw)), nil
}

func (p *jsonParser) container(n *Node) error {
	if _, err := p.dec.ReadToken(); err != nil {
		return err
	}
	if p.dec.StackDepth() > maxDepth {
		return errTooDeep
	}
	n.at = offsetSpot(int(p.dec.InputOffset()) - 1)
	if n.kind == Array {
		first := len(p.items)
		for p.dec.PeekKind() != ']' {
			item, err := p.value()
			if err != nil {
				return err
			}
			p.items = append(p.items, item)
		}
		n.linked().items, p.items = slices.Clone(p.items[first:]), p.items[:first]
	} else {
		first := len(p.members)
		for p.dec.PeekKind() != '}' {
			key, keyAt, err := p.scalar()
			if err != nil {
				return err
			}
			value, err := p.value()
			if err != nil {
				return err
			}
			value.keyAt = keyAt
			p.members = append(p.members, Member{key, value})
		}
		n.members, p.members = p.dropRepeats(slices.Clone(p.members[first:])), p.members[:first]
	}
	_, err := p.dec.ReadToken()
	return err
}
