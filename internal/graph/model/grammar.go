package model

// A declaration is an interface, a node type or an edge type, as it is written.
type declaration struct {
	keyword        string
	name, from, to Token
	implements     []Token
	properties     []propertyDecl
	// notes holds the annotations that belong to no property.
	notes []func(*EntityType)
}

type propertyDecl struct {
	name Token
	typ  Type
	// key is its bare @key, if any, and notes holds its other annotations.
	key   *Token
	notes []func(*EntityType, *Property)
}

var constraints = []string{"@key", "@unique", "@index", "@range", "@check"}

func (c *compiler) declaration() declaration {
	if !c.At("node", "edge", "interface") {
		c.Unexpected()
	}
	d := declaration{keyword: c.Next().Text, name: c.Take(Capitalised)}
	if d.keyword == "edge" {
		c.Expect(":")
		d.from = c.Take(Capitalised)
		c.Expect("->")
		d.to = c.Take(Capitalised)
	}
	for d.keyword != "interface" && c.AtA(Annotation) {
		if c.atConstraint() || c.Peek(0).Text == "@card" && c.Peek(1).Text == "(" {
			d.notes = append(d.notes, c.constraint())
		} else {
			rename := c.remark()
			d.notes = append(d.notes, func(t *EntityType) { rename(&t.RenamedFrom) })
		}
	}
	if d.keyword == "node" && c.Accept("implements") {
		c.List(func() { d.implements = append(d.implements, c.Take(Capitalised)) })
	}
	if d.keyword == "edge" && !c.At("{") {
		return d
	}
	for c.Expect("{"); !c.Accept("}"); {
		if d.keyword != "interface" && c.Peek(0).Class == Annotation && c.At(constraints...) {
			d.notes = append(d.notes, c.constraint())
		} else {
			d.properties = append(d.properties, c.property())
		}
	}
	return d
}

func (c *compiler) property() propertyDecl {
	d := propertyDecl{name: c.Take(Word)}
	c.Expect(":")
	for d.typ = c.Type(); c.AtA(Annotation) && (c.atFullText() || !c.atConstraint()); {
		switch kind := c.Peek(0); {
		case c.atFullText():
			d.notes = append(d.notes, c.fullText())
		case c.Accept("@key"):
			d.key = &kind
		case c.Accept("@unique") || c.Accept("@index"):
			d.notes = append(d.notes, func(t *EntityType, _ *Property) { c.tuple(t, kind, c.declaredProperty, d.name) })
		default:
			rename := c.remark()
			d.notes = append(d.notes, func(_ *EntityType, p *Property) { rename(&p.RenamedFrom) })
		}
	}
	return d
}

// atConstraint tells a constraint of the type from a bare @key, @unique or @index.
func (p *Parser) atConstraint() bool { return p.At(constraints...) && p.Peek(1).Text == "(" }

func (p *Parser) atFullText() bool {
	return p.Peek(0).Text == "@index" && p.Peek(1).Text == "(" && p.Peek(2).Text == "fulltext" &&
		(p.Peek(3).Text == ")" || p.Peek(5).Text == "=")
}
