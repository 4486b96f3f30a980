//! The only module that knows tower-lsp.
//!
//! tower-lsp runs handlers concurrently. Each hands its work to the server's thread before its first `.await`,
//! which keeps edits in order.

use std::task::{Context, Poll};

use lsp_types::notification::{Notification, Progress};
use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::*;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, ErrorCode, Request, Result};
use tower_lsp::{Client, LanguageServer, LspService};
use tower_service::Service;

use crate::features::{self, actions, hints, hover, lenses, navigation};
use crate::server::{Handle, Outgoing, Server};

/// A command such as a test run keeps its place among the handlers until it ends.
const MAX_HANDLERS: usize = 64;

enum Overview {}

impl Notification for Overview {
    type Params = Value;
    const METHOD: &'static str = "specula/overview";
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn serve() {
    let (sender, outgoing) = unbounded_channel();
    let handle = Server::spawn(sender);
    let (start, started) = oneshot::channel();
    let (service, socket) = LspService::build(|client| {
        tokio::spawn(forward(client, started, outgoing));
        Backend { handle: handle.clone(), start: Some(start).into() }
    })
    .custom_method(Overview::METHOD, Backend::overview)
    .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
    .finish();
    let service = Exiting { service, handle: handle.clone(), is_shut_down: false };
    tower_lsp::Server::new(tokio::io::stdin(), tokio::io::stdout(), socket)
        .concurrency_level(MAX_HANDLERS)
        .serve(service)
        .await;
}

/// tower-lsp alone would go on after `exit` until stdin closes, and after that until its handlers end.
struct Exiting<S> {
    service: S,
    handle: Handle,
    is_shut_down: bool,
}

impl<S> Exiting<S> {
    fn exit(&self) -> ! {
        let (stopped, wait) = std::sync::mpsc::channel();
        self.handle.change(move |server| {
            server.cancel_all();
            _ = stopped.send(());
        });
        _ = wait.recv_timeout(std::time::Duration::from_secs(2));
        std::process::exit(i32::from(!self.is_shut_down))
    }
}

impl<S> Drop for Exiting<S> {
    fn drop(&mut self) {
        self.exit()
    }
}

impl<S: Service<Request>> Service<Request> for Exiting<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<std::result::Result<(), S::Error>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> S::Future {
        match request.method() {
            "exit" => self.exit(),
            "shutdown" => self.is_shut_down = true,
            _ => {}
        }
        self.service.call(request)
    }
}

/// Each request to the client has a task of its own: tower-lsp panics at the answer to one that was dropped.
async fn forward(client: Client, started: oneshot::Receiver<()>, mut outgoing: UnboundedReceiver<Outgoing>) {
    _ = started.await;
    while let Some(message) = outgoing.recv().await {
        let client = client.clone();
        match message {
            Outgoing::Diagnostics(it) => client.publish_diagnostics(it.uri, it.diagnostics, it.version).await,
            Outgoing::Overview(overview) => client.send_notification::<Overview>(overview).await,
            Outgoing::Answer(reply, answer) => _ = reply.send(answer),
            Outgoing::Show(kind, text) => client.show_message(kind, text).await,
            Outgoing::Ask { text, choice, chosen } => drop(tokio::spawn(async move {
                let button = MessageActionItem { title: choice.to_owned(), properties: Default::default() };
                if let Ok(Some(_)) =
                    client.show_message_request(MessageType::INFO, text, Some(vec![button])).await
                {
                    chosen();
                }
            })),
            Outgoing::Log(text) => client.log_message(MessageType::INFO, text).await,
            Outgoing::RefreshLenses => drop(tokio::spawn(async move { client.code_lens_refresh().await })),
            Outgoing::RefreshHints => drop(tokio::spawn(async move { client.inlay_hint_refresh().await })),
            Outgoing::Open(params) => drop(tokio::spawn(async move { client.show_document(params).await })),
            Outgoing::Progress { token, title, messages } => {
                drop(tokio::spawn(show_progress(client, token, title, messages)))
            }
        }
    }
}

async fn show_progress(
    client: Client,
    token: ProgressToken,
    title: String,
    mut messages: UnboundedReceiver<String>,
) {
    if client
        .send_request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams { token: token.clone() })
        .await
        .is_err()
    {
        return;
    }
    let send = |progress| {
        client.send_notification::<Progress>(ProgressParams {
            token: token.clone(),
            value: ProgressParamsValue::WorkDone(progress),
        })
    };
    let begin = WorkDoneProgressBegin {
        title: format!("specula: {title}"),
        cancellable: Some(true),
        ..Default::default()
    };
    send(WorkDoneProgress::Begin(begin)).await;
    while let Some(message) = messages.recv().await {
        send(WorkDoneProgress::Report(WorkDoneProgressReport {
            message: Some(message),
            ..Default::default()
        }))
        .await;
    }
    send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
}

struct Backend {
    handle: Handle,
    /// What the server says before the client is ready would be lost.
    start: std::sync::Mutex<Option<oneshot::Sender<()>>>,
}

impl Backend {
    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Server) -> T + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.handle.read(move |server| _ = reply.send(question(server)));
        answer.await.map_err(|_| Error::internal_error())
    }

    async fn overview(&self) -> Result<Value> {
        let (reply, answer) = oneshot::channel();
        self.handle.change(|server| server.answer_overview(reply));
        answer.await.map_err(|_| Error::internal_error())
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.handle.read(move |server| server.cancel_task(&params.token));
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        self.handle.change(|server| server.initialize(params));
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        Ok(InitializeResult {
            capabilities: features::capabilities(),
            server_info: Some(ServerInfo { name: "specula-lsp".to_owned(), version }),
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        _ = self.start.lock().ok().and_then(|mut start| start.take()).map(|start| start.send(()));
    }

    async fn shutdown(&self) -> Result<()> {
        self.handle.change(Server::cancel_all);
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.handle.change(|server| server.did_open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.handle.change(|server| server.did_change(params));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.handle.change(move |server| server.did_save(&params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.handle.change(move |server| server.did_close(&params.text_document.uri));
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.handle.change(move |server| server.configure(params.settings["specula"].clone()));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.handle.change(move |server| {
            params.event.removed.iter().for_each(|folder| server.remove_folder(&folder.uri));
            params.event.added.iter().for_each(|folder| server.add_folder(&folder.uri));
        });
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.ask(move |server| lenses::of(server, &params.text_document.uri)).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.ask(move |server| hover::at(server, &params.text_document_position_params)).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.ask(move |server| {
            navigation::definition(server, &params.text_document_position_params).map(Into::into)
        })
        .await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.ask(move |server| navigation::references(server, &params)).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.ask(move |server| navigation::in_document(server, &params.text_document.uri).map(Into::into))
            .await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<Vec<SymbolInformation>>> {
        self.ask(move |server| Some(navigation::in_workspace(server, &params.query))).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.ask(move |server| hints::of(server, &params)).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let (reply, answer) = oneshot::channel();
        self.handle
            .read(move |server| actions::offer(server, params, move |actions| _ = reply.send(actions)));
        Ok(answer.await.ok())
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let (reply, answer) = oneshot::channel();
        self.handle.change(move |server| {
            server.execute(&params.command, &params.arguments, Box::new(move |result| _ = reply.send(result)))
        });
        let refusal = |message: String| Error {
            code: ErrorCode::ServerError(REQUEST_FAILED),
            message: message.into(),
            data: None,
        };
        answer.await.map_err(|_| Error::internal_error())?.map(Some).map_err(refusal)
    }
}

const REQUEST_FAILED: i64 = -32803;
