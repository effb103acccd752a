//! One node tells and asks all the others along a spanning tree, and learns who did not answer.

use hustings::service::{Cluster, Error, Node};

/// Answers each question with a made-up length of this node's queue.
fn serve(node: &Node, queue_length: u8) {
    let mut questions = node.questions();
    tokio::spawn(async move {
        while let Some(question) = questions.next().await {
            question.reply(vec![queue_length])?;
        }
        Ok::<_, Error>(())
    });
}

async fn survey(asker: &Node) -> Result<(), Error> {
    let gathered = asker.gather("queue length?").await?;
    let total: u32 = gathered.replies().map(|(_, reply)| u32::from(reply[0])).sum();
    let missing: Vec<_> = gathered.missing().collect();
    println!("{} nodes have {total} jobs queued; missing: {missing:?}", gathered.replies().len());
    Ok(())
}

// On one thread, no node is still counting the messages that it sent when they are added up.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::in_process(&"grid:4x3".parse()?)?;
    let nodes = cluster.nodes();
    nodes.iter().zip(0..).for_each(|(node, queue_length)| serve(node, queue_length));

    let feeds: Vec<_> = nodes.iter().map(Node::broadcasts).collect();
    nodes[0].broadcast("reload your settings").await?;
    for mut feed in feeds {
        feed.next().await.ok_or("a node has stopped")?;
    }
    let so_far = cluster.traffic();
    println!("a broadcast reached {} nodes in {} messages", nodes.len(), so_far.tree());

    survey(&nodes[0]).await?;
    println!("that took {} messages", (cluster.traffic() - so_far).tree());

    println!("n5 crashes, and the tree grows round it");
    cluster.crash("n5").await?;
    nodes[0].wait_for(|seen| seen.reachable().all(|name| name != "n5")).await?;
    survey(&nodes[0]).await?;
    Ok(())
}
