declarations:
  - kind: HTTP route
    suffixes: [.kt]
    words: [Mapping, '@Path', '@WebServlet']
    pattern: '@(?:(?:Request|Get|Post|Put|Patch|Delete)Mapping|Path|WebServlet)\b'
    example: '@GetMapping("/users")'
  - kind: HTTP route
    suffixes: [.rb, .rs, .cs]
    words: [routes.draw, sinatra, '#[get', '#[post', .route(, '[Http', .Map]
    pattern: '(?:get|post|put|patch|delete|resources?) ["'':]|#\[(?:get|post|put|delete)\(|\.route\("|\[Http(?:Get|Post|Put|Delete)|app\.Map(?:Get|Post|Put|Delete)\('
    example: 'app.MapGet("/users", Users);'
  - kind: GraphQL or RPC operation
    suffixes: &python [.py]
    words: [graphene, strawberry, ariadne]
    pattern: 'def (?:resolve_\w+|mutate)\(|@(?:strawberry|query|mutation)\.(?:field|mutation)\b'
    example: 'def resolve_users(root, info):  # graphene'
  - kind: GraphQL or RPC operation
    suffixes: [.proto, .graphql]
    words: ['rpc ', 'type ']
    pattern: 'rpc \w+|type (?:Query|Mutation|Subscription)\b'
    example: 'rpc GetUser (Id) returns (User);'
  - kind: message or job handler
    suffixes: *python
    words: [celery, dramatiq, socketio, context)]
    pattern: '@(?:shared_task|\w+\.task|dramatiq\.actor|(?:socketio|sio)\.(?:on|event))\b|(?:async )?def \w*handler\(event, context\)'
    example: 'def lambda_handler(event, context):'
  - kind: message or job handler
    suffixes: [.js, .jsx, .mjs, .cjs, .ts, .tsx]
    words: [socket.on, ws.on, handler, '"message"', "'message'"]
    pattern: '(?:socket|ws)\.on\(|(?:(?:module\.)?exports\.|export const )handler\b|window\.addEventListener\(.message\b'
    example: 'socket.on("chat", relay)'
  - kind: message or job handler
    suffixes: [.java, .kt]
    words: [Listener, '@Scheduled']
    pattern: '@(?:(?:Kafka|Rabbit|Jms|Sqs)Listener|Scheduled)\b'
    example: '@KafkaListener(topics = "orders")'
  - kind: command
    suffixes: *python
    words: [__main__, .command(, BaseCommand]
    pattern: 'if __name__ == .__main__|@\w+(?:\.cli)?\.command\(|class Command\('
    example: 'if __name__ == "__main__":'
  - kind: command
    suffixes: [.go, .java, .kt, .rs, .c, .cc, .cpp]
    words: [' main(']
    pattern: '(?:func|fun|(?:async )?fn|int|public static void) main\('
    example: 'func main() {'
  - kind: command
    suffixes: [pyproject.toml, package.json, Dockerfile]
    words: [scripts, '"bin"', CMD, ENTRYPOINT]
    pattern: '\[(?:project|tool\.poetry)\.scripts\]|"bin":|(?:CMD|ENTRYPOINT) '
    example: '[project.scripts]'
  - kind: published port
    suffixes: [Dockerfile, compose.yml, compose.yaml]
    words: [EXPOSE, 'ports:']
    pattern: 'EXPOSE |- ["'']?(?:[\d.]{7,15}:)?\d{1,5}:\d'
    example: 'EXPOSE 8000'
