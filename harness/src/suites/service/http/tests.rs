//! What is inferred from documents in the shapes that frameworks give them.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::{Api, Corrections, Document, Url};

/// Each operation with its roles, and then each that is left out.
fn inferred(document: Value) -> Vec<String> {
    let url = Url::parse("http://api.invalid/doc").unwrap();
    let document = Document::load(&url, Path::new("doc"), &|_| Ok(document.to_string())).unwrap();
    let api = Api::of(document.entries(), &Corrections::default(), &BTreeSet::new()).unwrap();
    let called = api.routes.iter().map(|route| {
        let roles = route.roles.iter().map(|(key, roles)| {
            format!(" {key}={}", Vec::from_iter(roles.iter().cloned()).join("|"))
        });
        let verb = if route.operation.reads { "reads" } else { "writes" };
        format!("{} {verb}{}", route.endpoint.name, roles.collect::<String>())
    });
    called.chain(api.left_out.keys().map(|name| format!("{name} is left out"))).collect()
}

fn body(media: &str, schema: Value) -> Value {
    json!({ "requestBody": { "content": { media: { "schema": schema } } } })
}

#[test]
fn django_has_relations_by_name_and_one_schema_for_both_ways() {
    let issue = json!({ "required": ["id", "project", "slug"], "properties": {
        "id": { "type": "integer", "readOnly": true },
        "project": { "type": "integer" },
        "slug": { "type": "string" },
        "owner": { "type": "integer", "nullable": true },
    }});
    let page = json!([{ "name": "cursor", "in": "query", "schema": { "type": "string" } }]);
    let paths = json!({
        "/api/issues/": { "post": body("application/json", issue), "get": { "parameters": page } },
        "/api/issues/{slug}/": { "get": {} },
        "/api/projects/": { "post": {} },
        "/api/projects/{id}/": { "delete": {} },
    });
    assert_eq!(
        inferred(json!({ "openapi": "3.0.3", "paths": paths })),
        [
            "GET /api/issues/ reads cursor=ref:issue_cursor",
            "POST /api/issues/ writes owner=tenant project=ref:project slug=name:issue",
            "GET /api/issues/{slug}/ reads slug=name:issue",
            "POST /api/projects/ writes",
            "DELETE /api/projects/{id}/ writes id=ref:project",
        ]
    );
}

#[test]
fn nest_and_spring_have_camel_case_a_tenant_in_the_path_and_any_media() {
    let paths = json!({
        "/orgs/{orgId}": { "delete": {} },
        "/orgs/{orgId}/lineItems": { "post": body("*/*", json!({ "allOf": [{ "$ref": "#/Base" }] })) },
        "/orgs/{orgId}/lineItems/search": { "post": body("*/*", json!({ "properties": { "term": {} } })) },
        "/orgs/{orgId}/lineItems/{itemId}": { "get": {}, "put": body("application/xml", json!({})) },
    });
    let base =
        json!({ "properties": { "parentId": { "type": "string" }, "next": { "$ref": "#/Base" } } });
    assert_eq!(
        inferred(json!({ "openapi": "3.0.0", "paths": paths, "Base": base })),
        [
            "POST /orgs/{orgId}/lineItems writes orgId=tenant parentId=ref:line_item",
            "POST /orgs/{orgId}/lineItems/search reads orgId=tenant term=query",
            "GET /orgs/{orgId}/lineItems/{itemId} reads itemId=ref:line_item orgId=tenant",
            "DELETE /orgs/{orgId} is left out",
            "PUT /orgs/{orgId}/lineItems/{itemId} is left out",
        ]
    );
}

#[test]
fn swagger_has_its_body_among_the_parameters() {
    let file = json!([{ "name": "upload", "in": "formData", "type": "file", "required": true }]);
    let pet = json!([{ "name": "it", "in": "body", "schema": { "properties": { "name": {} } } }]);
    let paths = json!({
        "/pet": { "post": { "parameters": pet } },
        "/pet/{petId}": { "get": {} },
        "/pet/{petId}/photo": { "post": { "parameters": file } },
        "/broken": { "get": { "parameters": [{ "$ref": "#/nothing" }] } },
    });
    assert_eq!(
        inferred(json!({ "swagger": "2.0", "paths": paths })),
        [
            "POST /pet writes name=name:name|text",
            "GET /pet/{petId} reads petId=ref:pet",
            "POST /pet/{petId}/photo writes filename=name:filename petId=ref:pet",
            "GET /broken is left out",
        ]
    );
}
