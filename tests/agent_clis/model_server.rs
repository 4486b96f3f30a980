//! A scripted language model on loopback, in the three protocols that the agents speak.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// Of each response.
pub(crate) const INPUT_TOKENS: u64 = 1000;
pub(crate) const OUTPUT_TOKENS: u64 = 100;

#[derive(Clone)]
pub(crate) struct Call {
    /// Codex keeps the tools of a server apart.
    pub(crate) namespace: Option<&'static str>,
    pub(crate) tool: String,
    pub(crate) input: Value,
}

pub(crate) enum Move {
    /// With its id.
    Call(String, Call),
    Done,
    /// With an HTTP status, and a message that shows the key, as some providers' do.
    Refuse(u16),
    /// Leaves the request unanswered.
    Stall,
}

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) requests: Vec<String>,
    /// The ids of the calls that it made.
    pub(crate) calls: Vec<String>,
    pub(crate) responses: u64,
    pub(crate) stalled: Vec<Request>,
}

pub(crate) struct ModelServer {
    server: Arc<Server>,
    pub(crate) log: Arc<Mutex<Log>>,
}

impl ModelServer {
    /// `choose` gets each request's body, which holds the whole conversation.
    pub(crate) fn start(mut choose: impl FnMut(&str) -> Move + Send + 'static) -> ModelServer {
        let (server, log) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::<Mutex<Log>>::default());
        let started = ModelServer { server: server.clone(), log: log.clone() };
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let mut body = String::new();
                if request.as_reader().read_to_string(&mut body).is_ok() && !body.is_empty() {
                    let (chosen, mut log) = (choose(&body), log.lock().unwrap());
                    log.requests.push(body);
                    answer(request, chosen, &mut log);
                }
            }
        });
        started
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(request: Request, chosen: Move, log: &mut Log) {
    let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
    let call = match chosen {
        Move::Stall => return log.stalled.push(request),
        Move::Refuse(status) => {
            let mut keys = request
                .headers()
                .iter()
                .filter(|it| it.field.equiv("authorization") || it.field.equiv("x-api-key"));
            let message = format!("refused {}", keys.next().map_or("", |it| it.value.as_str()));
            let body = json!({"type": "error", "error": {"type": "refusal", "message": message}});
            let response = Response::from_data(body.to_string()).with_status_code(status);
            let response = response.with_header(header("content-type", "application/json"));
            _ = request.respond(response.with_header(header("retry-after", "1")));
            return;
        }
        Move::Call(id, call) => Some((id, call)),
        Move::Done => None,
    };
    log.calls.extend(call.iter().map(|(id, _)| id.clone()));
    log.responses += 1;
    let id = format!("response_{}", log.responses);
    let stream = match request.url().split('?').next().unwrap() {
        "/v1/messages" => named(messages(&id, call)),
        "/v1/responses" => named(responses(&id, call)),
        _ => format!("data: {}\n\ndata: [DONE]\n\n", chat(&id, call)),
    };
    _ = request.respond(Response::from_data(stream).with_header(header("content-type", "text/event-stream")));
}

fn named(events: Vec<Value>) -> String {
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}

fn messages(id: &str, call: Option<(String, Call)>) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some((id, call)) => (
            json!({"type": "tool_use", "id": id, "name": call.tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": call.input.to_string()}),
            "tool_use",
        ),
        None => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Done."}), "end_turn")
        }
    };
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": 1});
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(id: &str, call: Option<(String, Call)>) -> Vec<Value> {
    let item = match call {
        Some((id, Call { namespace, tool, input })) => json!({
            "type": "function_call", "call_id": id, "namespace": namespace, "name": tool, "arguments": input.to_string(),
        }),
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]})
        }
    };
    let total = INPUT_TOKENS + OUTPUT_TOKENS;
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": total});
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn chat(id: &str, call: Option<(String, Call)>) -> Value {
    let (delta, reason) = match call {
        Some((id, call)) => {
            let function = json!({"name": call.tool, "arguments": call.input.to_string()});
            let calls = json!([{"index": 0, "id": id, "type": "function", "function": function}]);
            (json!({"role": "assistant", "tool_calls": calls}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": "Done."}), "stop"),
    };
    let total = INPUT_TOKENS + OUTPUT_TOKENS;
    json!({
        "id": id, "object": "chat.completion.chunk", "model": "m", "created": 1,
        "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total},
    })
}
