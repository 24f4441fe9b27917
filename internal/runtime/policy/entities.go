package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// requestEntities adds one request's principal and resource to the policy data.
type requestEntities struct {
	principal, resource types.Entity
	others              types.EntityMap
}

func (e *requestEntities) Get(uid types.EntityUID) (types.Entity, bool) {
	switch uid {
	case e.principal.UID:
		return e.principal, true
	case e.resource.UID:
		return e.resource, true
	}
	return e.others.Get(uid)
}

// groupsOf adds, to an actor's groups in the policy data, those of its
// credential that a policy names.
func (s *ruleSet) groupsOf(caller *call.Caller) []types.EntityUID {
	groups := slices.Clip(s.groups[caller.Actor])
	for _, name := range caller.Groups {
		if group := types.NewEntityUID(groupType, types.String(name)); s.named[group] {
			groups = append(groups, group)
		}
	}
	return groups
}

// entitiesFor builds only what the rules can read.
func (s *ruleSet) entitiesFor(
	caller *call.Caller, groups []types.EntityUID, req *cedar.Request, found rules,
) types.EntityGetter {
	attributes := slices.ContainsFunc(found, func(r *rule) bool { return r.attributes })
	if !attributes && len(groups) == len(s.groups[caller.Actor]) {
		return s.entities
	}
	e := &requestEntities{others: s.entities}
	e.principal = types.Entity{UID: req.Principal, Parents: types.NewEntityUIDSet(groups...)}
	e.resource.UID = req.Resource
	if attributes {
		e.principal.Attributes = types.NewRecord(types.RecordMap{
			idKey: req.Principal.ID, claimsKey: claimsFor(caller.Claims, found),
		})
	}
	if found.readResourceID() {
		e.resource.Attributes = types.NewRecord(types.RecordMap{idKey: req.Resource.ID})
	}
	return e
}

func claimsFor(claims map[string]any, found rules) types.Value {
	members := types.RecordMap{}
	for _, r := range found {
		if r.wholeClaims {
			return cedarValue(claims)
		}
		for _, name := range r.claims {
			if value := cedarValue(claims[string(name)]); value != nil {
				members[name] = value
			}
		}
	}
	return types.NewRecord(members)
}

// cedarValue converts JSON data. Cedar has no null, so that gives nil, and is
// left out of a set or a record. A number that Cedar cannot hold is its text.
func cedarValue(data any) types.Value {
	switch v := data.(type) {
	case nil:
		return nil
	case string:
		return types.String(v)
	case bool:
		return types.Boolean(v)
	case jsonval.Number:
		if n, err := v.Int64(); err == nil {
			return types.Long(n)
		}
		if d, err := types.ParseDecimal(string(v)); err == nil {
			return d
		}
		return types.String(v)
	case []any:
		var elements []types.Value
		for _, element := range v {
			if value := cedarValue(element); value != nil {
				elements = append(elements, value)
			}
		}
		return types.NewSet(elements...)
	case map[string]any:
		members := make(types.RecordMap, len(v))
		for name, member := range v {
			if value := cedarValue(member); value != nil {
				members[types.String(name)] = value
			}
		}
		return types.NewRecord(members)
	}
	// A program's own Authenticator may use any Go type, such as []string.
	text, _ := json.Marshal(data)
	decoded, _ := jsonval.Decode(text) // nil, for a value that is not JSON
	return cedarValue(decoded)
}
