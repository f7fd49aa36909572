"""What using a package says about a project, in any ecosystem.

A name is cut into words at punctuation, so `@stripe/stripe-js`, `github.com/stripe/stripe-go` and `Stripe.net` all
hold `stripe`. A term matches one word or two neighbours. With `^` it must start the name, and between `^` and `$` be
all of it, which keeps everyday words such as `express` from matching inside unrelated names.
"""

import itertools
import re

_AI_SERVICES = "openai anthropic cohere mistralai groq generativeai generative-ai genai vertexai ^replicate$ ai-sdk"
_PAYMENTS = """stripe paypal braintree adyen razorpay mollie chargebee recurly paddle-js paddle-billing paddle-node
    lemonsqueezy squareup ^square$ gocardless klarna paystack mercadopago revenuecat purchases-flutter storekit
    billingclient app-purchase native-iap native-purchases laravel-cashier djstripe activemerchant omnipay"""
_TERMS = {
    "ai": f"""{_AI_SERVICES} langchain langchain4j langchaingo langgraph llama ollama litellm ^transformers ^ai$ vllm
        huggingface bedrock-runtime bedrockruntime semantickernel semantic-kernel crewai autogen ^dspy pydantic-ai
        springframework-ai modelcontextprotocol ^mcp fastmcp chromadb pinecone qdrant weaviate ^torch$ tensorflow""",
    "api": """^flask ^django$ django-http django-urls django-views djangorestframework rest-framework fastapi starlette
        ^aiohttp$ aiohttp-web ^tornado ^sanic ^falcon ^bottle ^pyramid ^quart litestar cherrypy ^http-server
        basehttpserver graphql graphene ^strawberry ariadne grpc grpcio ^express$ fastify ^koa hapi nestjs ^hono ^next$
        next-server trpc apollo-server socket-io ^net-http$ gin-gonic labstack gofiber go-chi gorilla-mux actix ^axum
        ^rocket$ ^warp$ ^tonic$ starter-web starter-webflux springframework-web ws-rs servlet quarkus micronaut ktor
        ^rails$ sinatra ^grape$ laravel-framework illuminate-http framework-bundle ^slim-slim aspnetcore ^phoenix$""",
    "auth": """auth auth0 authlib allauth oauth oauth2 oauthlib oidc openid saml saml2 pysaml2 jwt pyjwt jjwt jose
        jsonwebtoken ^passport flask-login flask-security flask-session fastapi-users fastapi-security werkzeug-security
        bcrypt bcryptjs argon2 passlib express-session cookie-session iron-session gorilla-sessions ^clerk okta keycloak
        cognito msal ^lucia ^devise omniauth pundit cancancan casbin sanctum springframework-security starter-security
        shiro authentication authorization aspnetcore-identity webauthn pyotp ldap ldap3 supabase""",
    "cloud": """boto boto3 botocore aioboto3 ^aws amazonaws awssdk aws-sdk google-cloud cloud-google ^azure com-azure
        azure-sdk firebase-admin firebase-functions cloudflare ^wrangler$ ^serverless ^vercel ^netlify kubernetes
        ^k8s pulumi ^chalice ^zappa ^mangum""",
    "commerce": """shopify shopifyapi woocommerce magento bigcommerce commercetools medusajs saleor ^oscar django-oscar
        ^spree solidus vendure sylius shopware prestashop snipcart ecommerce shopping-cart shoppingcart""",
    "crypto": """crypto cryptography cryptodome pycrypto pycryptodome pycryptodomex ^hashlib ^hmac ^secrets$ ^ssl$ nacl
        pynacl tweetnacl sodium libsodium openssl pyopenssl bouncycastle ^ring$ rustls ^aes ^rsa$ ecdsa ed25519 ^sha2$
        ^md5$ bcrypt bcryptjs argon2 passlib jose jwt pyjwt jsonwebtoken node-forge ^noble cryptokit java-security""",
    "database": """sql sqlite sqlite3 aiosqlite rusqlite sqlalchemy sqlmodel psycopg psycopg2 asyncpg postgres ^pg$ pgx
        postgresql lib-pq mysql mysql2 mysqldb mysqlclient pymysql mariadb mssql pyodbc oracledb mongo mongodb pymongo
        mongoose mongoengine ^motor redis ioredis cassandra dynamodb firestore elasticsearch neo4j duckdb peewee
        ^tortoise django-db ^django$ prisma sequelize typeorm knex kysely drizzle gorm sqlx ^diesel sea-orm hibernate
        jpa jdbc mybatis persistence activerecord ^rails$ doctrine eloquent entityframeworkcore dapper npgsql sqlclient
        supabase ^ecto coredata sqflite""",
    "frontend": """^react$ react-dom ^vue$ ^angular ^svelte ^next$ ^nuxt ^preact solid-js ^jquery ^lit$ ^astro$ htmx
        alpinejs ^ember remix-run ^streamlit ^gradio""",
    "mobile": "react-native ^expo$ ^flutter ^android ^androidx ^uikit$ ^capacitor ^cordova ^ionic xamarin maui",
    "multitenant": "tenant tenants tenancy multitenant multitenancy ^apartment$ ros-apartment django-organizations",
    "payment": _PAYMENTS,
    "shopify": "shopify shopifyapi shopifysharp",
    "third_party": f"""{_AI_SERVICES} {_PAYMENTS} twilio sendgrid mailgun mailchimp postmark ^resend$ slack discord
        telegram sentry datadog ddtrace newrelic mixpanel amplitude posthog segment-analytics intercom hubspot zendesk
        salesforce algolia algoliasearch cloudinary octokit pygithub go-github googleapis googleapiclient google-api
        firebase supabase auth0 okta ^plaid shopify shopifyapi boto3 aws-sdk launchdarkly mapbox pusher airtable""",
    "webhook": "webhook webhooks svix standardwebhooks probot slack-bolt",
}
_TERMS_BY_SIGNAL = {signal: frozenset(terms.split()) for signal, terms in _TERMS.items()}


def signals_of(package: str) -> tuple[str, ...]:
    words = re.findall(r"[a-z0-9]+", package.lower())
    pairs = ["-".join(pair) for pair in itertools.pairwise(words)]
    starts = [f"^{run}" for run in (*words[:1], *pairs[:1])]
    whole = f"^{'-'.join(words)}$"
    matching = {*words, *pairs, *starts, whole}
    return tuple(sorted(signal for signal, terms in _TERMS_BY_SIGNAL.items() if terms & matching))
