package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/lockstep/lockstep/internal/core/surface"
)

const (
	namespace  = "Lockstep::"
	actorType  = namespace + "Actor"
	groupType  = namespace + "Group"
	actionType = namespace + "Action"

	operationKey = "operation"
	idKey        = "id"
	claimsKey    = "claims"
	approvalKey  = "approval"
)

// A vocabulary is every name that a policy can usefully mention.
type vocabulary struct {
	apis, operations, actions []string
	// resourceActions leaves out those that list resources.
	resourceActions []string
	// revealing has the actions that show a secret field, and that no operation needs.
	revealing  map[string]bool
	attributes []string
	types      map[string]*resourceType
	// fields lists the members of Cedar's context.
	fields []field
	// kinds has every entity type, and variables whatever has a known kind, as it is spelt.
	kinds, variables map[string]kind
	// incomplete is true when an API's declarations are missing.
	incomplete bool
}

type resourceType struct {
	entity   types.EntityType
	listedBy string
}

// A field is a member of Cedar's context.
type field struct {
	key       types.String
	kind      fieldKind
	attribute string
}

type fieldKind int

const (
	fieldOperation fieldKind = iota
	fieldValue
	fieldPresent
	fieldProtected
)

// newVocabulary merges what the APIs declare.
func newVocabulary(apis map[string]*surface.Surface) *vocabulary {
	v := &vocabulary{
		apis: slices.Sorted(maps.Keys(apis)),
		// With read first, most callers are found to see a resource at the first try.
		actions:   []string{surface.ActionRead, surface.ActionWrite},
		revealing: map[string]bool{},
		types:     map[string]*resourceType{},
		fields:    []field{{key: operationKey, kind: fieldOperation}},
		kinds:     map[string]kind{actorType: anActor, groupType: aGroup, actionType: anAction},
		variables: map[string]kind{
			"principal": anActor, "principal.id": aString, "action": anAction,
			"resource": aResource, "resource.id": aString, "context.operation": aString,
		},
	}
	v.addType(surface.ResourceType{Name: surface.ResourceAPI})
	v.addType(surface.ResourceType{Name: surface.ResourceServer})
	var listings, needed []string
	for _, name := range v.apis {
		api := apis[name]
		if api == nil {
			v.incomplete = true
			continue
		}
		v.addActions(api.Policy.Actions...)
		for _, attribute := range api.Policy.Attributes {
			v.addAttribute(attribute)
		}
		for _, t := range api.Policy.Resources {
			v.addType(t)
			listings = append(listings, t.ListedBy)
		}
		for _, lost := range api.Reserved {
			v.operations = append(v.operations, lost.ID)
		}
		for _, op := range api.Operations {
			v.operations = append(v.operations, op.ID)
			needed = append(needed, op.Rule.Action)
			for _, secret := range op.Rule.Secrets {
				v.revealing[secret.Action] = true
			}
		}
	}
	for _, action := range append(needed, surface.ActionWrite) {
		delete(v.revealing, action)
	}
	v.operations = slices.DeleteFunc(v.operations, func(id string) bool { return id == "" })
	v.addActions(ActionApprove)
	v.resourceActions = slices.DeleteFunc(slices.Clone(v.actions), func(action string) bool {
		return action != surface.ActionRead && slices.Contains(listings, action)
	})
	return v
}

func (v *vocabulary) addActions(actions ...string) {
	for _, action := range actions {
		if !slices.Contains(v.actions, action) {
			v.actions = append(v.actions, action)
		}
	}
}

func (v *vocabulary) addAttribute(x string) {
	if slices.Contains(v.attributes, x) {
		return
	}
	v.attributes = append(v.attributes, x)
	has, protected := "has_"+x, x+"_is_protected"
	v.fields = append(v.fields,
		field{types.String(x), fieldValue, x},
		field{types.String(has), fieldPresent, x},
		field{types.String(protected), fieldProtected, x})
	v.variables["context."+x] = aString
	v.variables["context."+has], v.variables["context."+protected] = aBoolean, aBoolean
}

func (v *vocabulary) addType(t surface.ResourceType) {
	v.kinds[namespace+t.Name] = aResource
	if v.types[t.Name] == nil || t.ListedBy != "" {
		v.types[t.Name] = &resourceType{entity: types.EntityType(namespace + t.Name), listedBy: t.ListedBy}
	}
}

// adopt declares the names that a policy uses.
func (v *vocabulary) adopt(m *mentions) {
	entityTypes := slices.Clone(m.types)
	for _, uid := range m.entities {
		entityTypes = append(entityTypes, uid.Type)
		switch uid.Type {
		case actionType:
			v.addActions(string(uid.ID))
		case namespace + surface.ResourceAPI:
			v.apis = append(v.apis, string(uid.ID))
		}
	}
	for _, t := range entityTypes {
		if name, ok := strings.CutPrefix(string(t), namespace); ok && v.kinds[string(t)] == "" {
			v.addType(surface.ResourceType{Name: name})
		}
	}
	for _, key := range m.fields {
		if key != operationKey {
			v.addAttribute(strings.TrimSuffix(strings.TrimPrefix(string(key), "has_"), "_is_protected"))
		}
	}
}
