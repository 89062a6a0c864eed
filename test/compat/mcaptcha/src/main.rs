//! Takes mCaptcha's own client library through the life of a captcha, and prints what it sees.
//!
//! Usage: `mcaptcha-driver HOST:PORT`

use std::error::Error;
use std::time::Duration;

use actix::Actor;
use libmcaptcha::cache::messages::VerifyCaptchaResult;
use libmcaptcha::cache::redis::RedisCache;
use libmcaptcha::master::messages::{AddSite, RemoveCaptcha, Rename};
use libmcaptcha::master::redis::master::Master;
use libmcaptcha::pow::{ConfigBuilder, Work};
use libmcaptcha::redis::RedisConfig;
use libmcaptcha::redis::mcaptcha_redis::MCaptchaRedis;
use libmcaptcha::system::{System, SystemBuilder};
use libmcaptcha::{DefenseBuilder, LevelBuilder, MCaptchaBuilder};
use mcaptcha_pow_sha256::Config;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Server = System<RedisCache, Master>;

const LEAK_SECONDS: u64 = 3;

fn site(name: &str, duration: u64) -> Result<AddSite> {
    let mut defense = DefenseBuilder::default();
    for (threshold, factor) in [(1, 10), (3, 30), (5, 50)] {
        let level = LevelBuilder::default()
            .visitor_threshold(threshold)
            .difficulty_factor(factor)?
            .build()?;
        defense.add_level(level)?;
    }
    let mcaptcha = MCaptchaBuilder::default()
        .defense(defense.build()?)
        .duration(duration)
        .build()?;
    Ok(AddSite {
        id: name.into(),
        mcaptcha,
    })
}

/// Returns the difficulty that a new visitor gets, or nothing if the captcha is unknown.
async fn visit(server: &Server, name: &str) -> Result<Option<u32>> {
    let challenge = server.get_pow(name.into()).await?;
    Ok(challenge.map(|c| c.difficulty_factor))
}

/// Solves a challenge as a browser would, and tries to use the proof and its token twice.
async fn solve(server: &Server, pow: &Config, name: &str) -> Result<()> {
    let challenge = server.get_pow(name.into()).await?.ok_or("no challenge")?;
    let proof = pow.prove_work(&challenge.string, challenge.difficulty_factor)?;
    let work = Work {
        string: challenge.string,
        result: proof.result,
        nonce: proof.nonce,
        key: name.into(),
    };
    let (token, difficulty) = server.verify_pow(work.clone(), "visitor".into()).await?;
    println!("proof accepted at difficulty: {difficulty}");
    println!(
        "proof accepted again: {}",
        server.verify_pow(work, "visitor".into()).await.is_ok()
    );

    for attempt in ["token valid", "token valid again"] {
        let check = VerifyCaptchaResult {
            token: token.clone(),
            key: name.into(),
        };
        println!(
            "{attempt}: {}",
            server.validate_verification_tokens(check).await?
        );
    }
    Ok(())
}

async fn run(config: RedisConfig) -> Result<()> {
    let direct = MCaptchaRedis::new(config.clone()).await?.get_client();
    let pow = ConfigBuilder::default().salt("salt".into()).build()?;
    let server = SystemBuilder::default()
        .master(Master::new(config.clone()).await?.start())
        .cache(RedisCache::new(config).await?.start())
        .pow(pow.clone())
        .runners(1)
        .queue_length(10)
        .build();
    println!("ping: {}", direct.ping().await);

    println!(
        "visit before registering: {:?}",
        visit(&server, "shop").await?
    );
    server.master.send(site("shop", 3600)?).await?.await??;
    println!("exists: {}", direct.check_captcha_exists("shop").await?);
    println!(
        "registered again: {}",
        server.master.send(site("shop", 1)?).await?.await?.is_ok()
    );
    for _ in 0..4 {
        println!("visit: {:?}", visit(&server, "shop").await?);
    }
    solve(&server, &pow, "shop").await?;

    let rename = Rename {
        name: "shop".into(),
        rename_to: "store".into(),
    };
    server.master.send(rename).await?.await??;
    println!(
        "old name exists: {}",
        direct.check_captcha_exists("shop").await?
    );
    println!(
        "visitors under the new name: {}",
        direct.get_visitors("store").await?
    );
    server
        .master
        .send(RemoveCaptcha("store".into()))
        .await?
        .await??;
    println!(
        "exists after removal: {}",
        direct.check_captcha_exists("store").await?
    );

    server
        .master
        .send(site("blog", LEAK_SECONDS)?)
        .await?
        .await??;
    visit(&server, "blog").await?;
    println!("visitors: {}", direct.get_visitors("blog").await?);
    actix::clock::sleep(Duration::from_secs(LEAK_SECONDS)).await;
    println!(
        "visitors after the duration: {}",
        direct.get_visitors("blog").await?
    );
    Ok(())
}

fn main() -> Result<()> {
    let address = std::env::args()
        .nth(1)
        .ok_or("usage: mcaptcha-driver HOST:PORT")?;
    actix::System::new().block_on(run(RedisConfig::Single(format!("redis://{address}"))))
}
