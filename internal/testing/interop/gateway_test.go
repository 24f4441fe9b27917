//go:build interop && unix

package interop

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

const gatewayConfig = `apis:
  k8s: {spec: %q, upstream: %q, ca: %q, cert: %q, key: %q}
  vault: {spec: %q, upstream: %q, overlays: [%q], headers: {X-Vault-Token: "env:VAULT_TOKEN"}}
  alerts: {spec: %q, upstream: %q}
  gitea: {spec: %q, upstream: %q, headers: {Authorization: "env:GITEA_AUTHORIZATION"}}
`

// Vault's document does not say that a secret's path has several segments.
const vaultOverlay = `overlay: 1.0.0
actions:
  - {target: "$.paths.*.parameters[?@.name == 'path']", update: {x-multi-segment: true}}
  - {target: "$.paths['/sys/auth/{path}/tune']", remove: true}
`

const gatewayPolicy = `
permit (principal == Lockstep::Actor::"operator", action, resource);
permit (principal == Lockstep::Actor::"oncall", action, resource == Lockstep::Api::"alerts");
permit (principal == Lockstep::Actor::"oncall", action == Lockstep::Action::"read", resource == Lockstep::Api::"k8s");
`

// Four real services stand behind one endpoint, each from its own document.
func TestGateway(t *testing.T) {
	kubernetes, ca, admin := startKubernetes(t)
	vault, alerts := startVault(t), startAlertmanager(t)
	gitea, giteaToken := startGitea(t)
	config := save(t, "gateway.yaml", fmt.Sprintf(gatewayConfig,
		kubernetes.spec, kubernetes.url, ca.certFile, admin.certFile, admin.keyFile,
		vault.spec, vault.url, save(t, "overlay.yaml", vaultOverlay),
		alerts.spec, alerts.url,
		save(t, "gitea.json", string(download(t, gitea+"/swagger.v1.json"))), gitea+"/api/v1"))
	env := []string{
		`LOCKSTEP_BEARER_TOKENS_JSON={"operator": "of-operator", "oncall": "of-oncall"}`,
		"VAULT_TOKEN=" + vaultToken, "GITEA_AUTHORIZATION=token " + giteaToken,
	}
	url := serve(t, env, "--config", config, "--policy", save(t, "policy.cedar", gatewayPolicy))
	for name, task := range map[string]func(*testing.T, *client){
		"Kubernetes": workInKubernetes, "Vault": workInVault, "Gitea": openAnIssue,
	} {
		t.Run(name, func(t *testing.T) { task(t, connect(t, connection{URL: url + "/mcp", Token: "of-operator"})) })
	}
	t.Run("on call", func(t *testing.T) {
		oncall := connect(t, connection{URL: url + "/mcp", Token: "of-oncall", Library: clientModern})
		silenceAnAlert(t, oncall)
		expect(t, "the operator's tools", access(connect(t, connection{URL: url + "/mcp", Token: "of-operator"})),
			"alerts read, alerts write, gitea read, gitea write, k8s read, k8s write, vault read, vault write")
		expect(t, "the on-call's tools", access(oncall), "alerts read, alerts write, k8s read")
		const exec = "k8s_connect_core_v1_get_namespaced_pod_exec"
		if slices.ContainsFunc(oncall.tools(), func(listed tool) bool { return listed.Name == exec }) {
			t.Errorf("a reader is offered %s", exec)
		}
		header := http.Header{"Authorization": {"Bearer of-oncall"}}
		expect(t, "a route that is allowed", fetch(http.DefaultClient, url+"/k8s/version/", header) != "", true)
		expect(t, "a route that is not", fetch(http.DefaultClient, url+"/vault/secret/config", header), "")
	})
}

// expect compares a value as it prints.
func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// access says which APIs a client is offered reads and writes of.
func access(c *client) string {
	var all []string
	for _, listed := range c.tools() {
		switch api, _, _ := strings.Cut(listed.Name, "_"); {
		case api == "call":
		case listed.Annotations["readOnlyHint"] == true:
			all = append(all, api+" read")
		default:
			all = append(all, api+" write")
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

func workInKubernetes(t *testing.T, c *client) {
	labels := object{"app": "web"}
	pod := func(containers ...object) object {
		return object{"metadata": object{"labels": labels}, "spec": object{"containers": containers}}
	}
	namespace := c.call("k8s_create_core_v1_namespace", object{"metadata": object{"name": "shop"}}).Structured
	c.call("k8s_create_apps_v1_namespaced_deployment", object{
		"namespace": "shop", "metadata": object{"name": "web"},
		"spec": object{
			"selector": object{"matchLabels": labels},
			"template": pod(object{"name": "app", "image": "app:1"}, object{"name": "sidecar", "image": "sidecar:1"}),
		},
	})

	const patch = "k8s_patch_apps_v1_namespaced_deployment"
	newImage := object{"spec": object{"template": pod(object{"name": "app", "image": "app:2"})}}
	unchosen := c.refused(patch, object{"namespace": "shop", "name": "web", "body": newImage})
	expect(t, "a patch of no kind", unchosen.Status, http.StatusBadRequest)
	patchAs := func(kind string, body any) any {
		arguments := object{"namespace": "shop", "name": "web", "content_type": "application/" + kind, "body": body}
		return c.call(patch, arguments).Structured["spec"]
	}
	containers := at(patchAs("strategic-merge-patch+json", newImage), "template", "spec", "containers")
	expect(t, "the images", []any{at(containers, 0, "image"), at(containers, 1, "image")}, "[app:2 sidecar:1]")
	scaled := patchAs("json-patch+json", []object{{"op": "replace", "path": "/spec/replicas", "value": 3}})
	expect(t, "the replicas", at(scaled, "replicas"), 3)

	exposed := c.call("k8s_create_core_v1_namespaced_service", object{
		"namespace": "shop", "metadata": object{"name": "web"},
		"spec": object{"selector": labels, "ports": []object{
			{"name": "number", "port": 80, "targetPort": 8080}, {"name": "name", "port": 81, "targetPort": "http"},
		}},
	}).Structured
	ports := at(exposed, "spec", "ports")
	expect(t, "the target ports", []any{at(ports, 0, "targetPort"), at(ports, 1, "targetPort")}, "[8080 http]")

	c.call("k8s_delete_core_v1_namespaced_service", object{"namespace": "shop", "name": "web"})
	watched := c.call("k8s_watch_core_v1_namespaced_service_list", object{
		"namespace": "shop", "resourceVersion": at(namespace, "metadata", "resourceVersion"), "timeoutSeconds": 1,
	}).Structured
	kinds := []any{at(watched, "events", 0, "type"), at(watched, "events", 1, "type")}
	expect(t, "the events", kinds, "[ADDED DELETED]")
	expect(t, "why the watch stopped", watched["stopped"], "end")
}

func workInVault(t *testing.T, c *client) {
	c.call("vault_kv_v2_write", object{"path": "team/db/main", "data": object{"user": "app"}})
	for path, want := range map[string]string{"": "[team/]", "team": "[db/]", "team/db/": "[main]"} {
		listed := c.call("vault_kv_v2_list", object{"path": path, "list": "true"}).Structured
		expect(t, "the keys of "+path, at(listed, "data", "keys"), want)
	}
	secret := c.call("vault_kv_v2_read", object{"path": "team/db/main"}).Structured
	expect(t, "the secret", at(secret, "data", "data", "user"), "app")

	removed := c.refused("vault_auth_read_configuration", object{"path": "token/tune"})
	expect(t, "a value that reaches a removed path", removed.Status, http.StatusBadRequest)
	self := c.try("vault_token_look_up_self", object{}).Content[0].Text
	expect(t, "the gateway's token shows", strings.Contains(self, vaultToken), false)
}

func silenceAnAlert(t *testing.T, c *client) {
	alert := func(service string) object { return object{"labels": object{"alertname": "Down", "service": service}} }
	c.call("alerts_post_alerts", object{"body": []object{alert("web"), alert("billing")}})
	find := func(service string) any {
		found := c.call("alerts_get_alerts", object{"filter": []string{"service=" + service}}).Structured
		expect(t, "a second alert", at(found, "result", 1), nil)
		return at(found, "result", 0)
	}
	now := time.Now().UTC()
	silence := c.call("alerts_post_silences", object{
		"matchers": []object{{"name": "service", "value": at(find("billing"), "labels", "service"), "isRegex": false}},
		"startsAt": now.Format(time.RFC3339), "endsAt": now.Add(time.Hour).Format(time.RFC3339),
		"createdBy": "oncall", "comment": "Known",
	}).Structured
	expect(t, "what silences billing", at(find("billing"), "status", "silencedBy"), []any{silence["silenceID"]})
	expect(t, "the state of web", at(find("web"), "status", "state"), "active")
}

func openAnIssue(t *testing.T, c *client) {
	c.call("gitea_create_current_user_repo", object{"name": "shop"})
	c.call("gitea_issue_create_issue", object{"owner": "agent", "repo": "shop", "title": "Billing is down"})
	issue := c.call("gitea_issue_get_issue", object{"owner": "agent", "repo": "shop", "index": 1}).Structured
	expect(t, "the title", issue["title"], "Billing is down")
}
