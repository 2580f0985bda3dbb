use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;

use crate::Variant;
use crate::shop::{Reply, Shop};

const MOST_BODY_BYTES: usize = 1 << 20;
/// As long as a query to a database might take.
const GAP: std::time::Duration = std::time::Duration::from_millis(3);

/// Stops when dropped.
pub struct Server {
    address: SocketAddr,
    _running: oneshot::Sender<()>,
}

impl Server {
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

/// Serves on loopback, from a thread of its own. Port 0 is any free one.
pub fn serve(variant: Variant, port: u16) -> std::io::Result<Server> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
    let (address, (running, stopped)) = (listener.local_addr()?, oneshot::channel());
    let shop = Arc::new(Mutex::new(Shop::new(variant)));
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (shop, _) = (shop.clone(), stream.set_nodelay(true));
            let service = hyper::service::service_fn(move |request| answer(shop.clone(), request));
            tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
    std::thread::Builder::new().name("demo".into()).spawn(move || runtime.block_on(stopped))?;
    Ok(Server { address, _running: running })
}

/// An error drops the connection.
async fn answer(
    shop: Arc<Mutex<Shop>>,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Box<dyn std::error::Error + Send + Sync>> {
    let (head, body) = request.into_parts();
    let mut reply = match Limited::new(body, MOST_BODY_BYTES).collect().await {
        Ok(body) => shop.lock().unwrap_or_else(PoisonError::into_inner).answer(&head, &body.to_bytes()),
        Err(_) => Reply::refusal(413, "the body is too large"),
    };
    if let Some(rest) = reply.rest.take() {
        tokio::time::sleep(GAP).await;
        reply = rest(&mut shop.lock().unwrap_or_else(PoisonError::into_inner));
    }
    if reply.status == 0 {
        return Err("the handler crashed".into());
    }
    let response = reply
        .headers
        .into_iter()
        .fold(Response::builder().status(reply.status), |response, (name, value)| response.header(name, value));
    Ok(response.body(Full::new(reply.body.into()))?)
}
