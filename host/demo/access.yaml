users:
  staff: {role: editor, tenant: lantern}
  clerk: {role: reader, tenant: lantern}
  rival: {role: editor, tenant: beacon}
rules:
  - {operations: ["POST /studio/*", "PATCH /studio/*", "DELETE /studio/*"], allow: [editor]}
  - {operations: ["* /studio/genres*"], shared: true}
